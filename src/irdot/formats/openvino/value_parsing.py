"""IR's representation of dtypes and rt_info."""

from functools import lru_cache
from xml.etree.ElementTree import Element

from irdot.graph import DTYPES, NO_ATTRS, Attrs, FrozenDict

_PRECISIONS = {dtype.ir_precision: name for name, dtype in DTYPES.items() if dtype.ir_precision}
_PROVENANCE_KEYS = (
    *("MO_version", "Runtime_version", "OpenVINO Runtime", "legacy_frontend", "legacy_path"),
    *("conversion_parameters", "cli_parameters", "optimization", "quantization_parameters"),
    *("nncf", "optimum", "openvino_tokenizers_version", "openvino_version", "transformers_version"),
    *("<quantization_parameters>", "intel_cpu_hints_config"),
    *("tokenizers_version", "sentencepiece_version", "tiktoken_version"),
)
INFO_SECTIONS = ("rt_info", "meta_data")
_UNSPECIFIED_TYPES = ("", "unspecified", "dynamic", "undefined", "mixed")
# Without this limit, the total length of the flat keys would be quadratic in the nesting depth.
_MAX_PREFIX_CHARS = 1000


@lru_cache(maxsize=256)
def parse_dtype(name: str | None) -> str | None:
    """Return the dtype for a `precision` or `element_type`. An unknown `name` is kept as is."""
    if name is None or name.lower() in _UNSPECIFIED_TYPES:
        return None
    return name.lower() if name.lower() in DTYPES else _PRECISIONS.get(name.upper(), name)


def parse_rt_info(section: Element | None) -> Attrs:
    """Flatten a tree of metadata to keys such as ``nncf/version``."""
    if section is None:
        return NO_ATTRS
    entries: dict[str, str] = {}
    stack = [("", entry) for entry in reversed(section)]
    while stack:
        prefix, entry = stack.pop()
        fields = dict(entry.attrib)
        has_name_field = entry.tag in ("attribute", "info", "user_data")
        key = prefix + (fields.pop("name", entry.tag) if has_name_field else entry.tag)
        if entry.tag == "attribute":
            fields.pop("version", None)
        if len(fields) > 1:
            entries[key] = " ".join(f"{name}={value}" for name, value in sorted(fields.items()))
        elif fields or not len(entry):
            entries[key] = next(iter(fields.values()), "")
        stack += [(key[-_MAX_PREFIX_CHARS:] + "/", child) for child in reversed(entry)]
    return FrozenDict(entries)


def format_precision(dtype: str | None) -> str:
    """Return the port `precision` for `dtype`. This is the inverse of `parse_dtype`."""
    if dtype not in DTYPES:
        return dtype or "UNSPECIFIED"
    return DTYPES[dtype].ir_precision or dtype.upper()


def split_provenance(info: Attrs) -> tuple[Attrs, Attrs]:
    """Split a model's rt_info into metadata and provenance. Unrecognized keys are metadata."""
    provenance = {key: info[key] for key in info if key.partition("/")[0] in _PROVENANCE_KEYS}
    metadata = {key: info[key] for key in info if key not in provenance}
    return FrozenDict(metadata), FrozenDict(provenance)
