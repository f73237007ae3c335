"""Quantization schemes as text, in the terminology of quantization tools."""

import re

from irdot.analysis.constants.weight_schemes import QuantizationScheme

_INTEGER = re.compile(r"[iu]([0-9]+)")


def format_scheme(scheme: QuantizationScheme) -> str:
    """Return text such as ``bf16``, ``int4 asym, groups of 64`` or ``int8 sym, per channel``.

    Quantized integers are named by bit width, because symmetry matters more than signedness.
    """
    text = scheme.dtype or "unknown type"
    if scheme.scaled is None:
        return text
    if integer := _INTEGER.fullmatch(text):
        text = f"int{integer[1]} {'sym' if scheme.symmetric else 'asym'}"
    elif scheme.symmetric is False:
        text += " asym"
    if scheme.group_size:
        return f"{text}, groups of {scheme.group_size}"
    return f"{text}, {scheme.scaled}"
