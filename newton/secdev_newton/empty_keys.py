"""Support for the YAML files in which a key without a value selects the default."""

from typing import Any

import msgspec


def drop_empty_keys(value: Any, *schemas: type[msgspec.Struct]) -> Any:
    """Remove, at every depth of `value`, each null whose key is a field of one of `schemas`."""
    if isinstance(value, list):
        return [drop_empty_keys(item, *schemas) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: drop_empty_keys(item, *schemas)
        for key, item in value.items()
        if item is not None or all(key not in schema.__struct_encode_fields__ for schema in schemas)
    }
