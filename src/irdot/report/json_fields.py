"""Optional keys of the JSON reports."""


def omit_empty(**fields: object) -> dict[str, object]:
    """Return `fields` without the empty ones, such as the ``path`` of a top-level node."""
    return {key: value for key, value in fields.items() if value}
