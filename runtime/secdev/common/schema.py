"""Decoding into msgspec structs, with errors that name the source and the key.

`decode_message` is for JSON that a program wrote. `decode_settings` is for YAML that a user wrote:
it converts scalars by their declared type, since `yaml_file` leaves them as text, and it rejects
unknown keys.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeAliasType, Union, get_args, get_origin
lazy import difflib

import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.scalars import parse_boolean, parse_integer, parse_number


class Format(NamedTuple):
    """Annotates a setting, as in `Annotated[int, Format("16g", parse=parse_size)]`.

    `pattern` must match the whole text. `parse` converts the text, and raises ValueError or
    SecdevError if it is invalid. A `msgspec.Meta` beside it constrains the result. With
    `is_secret`, an error does not quote the value.
    """

    example: str
    pattern: str | None = None
    parse: Callable[[str], object] | None = None
    is_secret: bool = False


_SCALAR_FORMATS = {
    bool: Format("true or false", parse=parse_boolean),
    int: Format("3", parse=parse_integer),
    float: Format("0.5", parse=parse_number),
}
_SEQUENCE_TYPES = (list, tuple, frozenset)


def decode_message[T](value: object, schema: type[T], source: str) -> T:
    try:
        return msgspec.convert(value, schema)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise ValidationError(f"{source} is invalid: {error!s:.300}.") from None


def decode_settings[T](value: object, schema: type[T], source: object, key: str = "") -> T:
    """Decode `value`, which is the document `source` or its section `key`.

    A key without a value means the default if its type is a collection, a struct or optional, and
    is an error otherwise. One scalar is accepted in place of a list. A ValidationError from a
    struct's `__post_init__` gets `source` and the struct's key as a prefix.
    """
    decoded: T = _SettingsDecoder(str(source)).decode_value(value, schema, key)
    return decoded


def check_keys(keys: Iterable[Any], known_keys: Collection[str], prefix: str) -> None:
    """Reject a key that would have no effect. `prefix` locates it, as in `config.yaml: caps.`."""
    for key in keys:
        if key not in known_keys:
            matches = difflib.get_close_matches(str(key).lower(), known_keys, n=1)
            hint = f"Did you mean {matches[0]}?" if matches else f"Use: {', '.join(known_keys)}."
            raise ValidationError(f"{prefix}{key!s:.80} is an unknown key.", hint)


def check_version(document: Mapping[Any, Any], source: str) -> None:
    """Call this before decoding, since a later version may have keys that this one lacks."""
    if str(document.get("version", 1)) != "1":
        hint = "Write `version: 1`, or upgrade secdev."
        raise ValidationError(f"{source}: version is not 1.", hint)


def _split_annotation(schema: Any) -> tuple[Any, tuple[Any, ...], bool]:
    """Return the bare type, its annotations, and whether it is optional."""
    if isinstance(schema, TypeAliasType):
        return _split_annotation(schema.__value__)
    if get_origin(schema) is Annotated:
        bare_type, annotations, is_optional = _split_annotation(get_args(schema)[0])
        return bare_type, (*get_args(schema)[1:], *annotations), is_optional
    if get_origin(schema) is Union and len(get_args(schema)) == 2 and NoneType in get_args(schema):
        [member] = set(get_args(schema)) - {NoneType}
        return *_split_annotation(member)[:2], True
    return schema, (), False


def _is_struct(schema: Any) -> bool:
    return isinstance(schema, type) and issubclass(schema, msgspec.Struct)


class _SettingsDecoder:
    def __init__(self, source: str) -> None:
        self._source = source

    def decode_value(self, value: Any, schema: Any, key: str) -> Any:
        bare_type, annotations, is_optional = _split_annotation(schema)
        origin = get_origin(bare_type)
        if bare_type is Any or (value is None and is_optional):
            return value
        if _is_struct(bare_type):
            return self._decode_struct(self._require_mapping(value, key), bare_type, key)
        if origin is dict:
            key_type, value_type = get_args(bare_type)
            return {
                self.decode_value(name, key_type, key): self.decode_value(
                    item, value_type, f"{key}.{name}".removeprefix(".")
                )
                for name, item in self._require_mapping(value, key).items()
            }
        if origin in _SEQUENCE_TYPES:
            if isinstance(value, dict):
                raise self._build_error(key, "is not a list", "Write it like [a, b].")
            items = value if isinstance(value, list) else [] if value is None else [value]
            item_type = get_args(bare_type)[0]
            is_indexed = _is_struct(_split_annotation(item_type)[0])
            return origin(
                self.decode_value(item, item_type, f"{key}[{number}]" if is_indexed else key)
                for number, item in enumerate(items, 1)
            )
        return self._decode_scalar(value, bare_type, annotations, key)

    def _require_mapping(self, value: object, key: str) -> dict[Any, Any]:
        if not isinstance(value, dict | None):
            hint = "Put indented `name: value` lines under it."
            raise self._build_error(key, "is not a section", hint)
        return value or {}

    def _decode_struct(self, mapping: dict[Any, Any], schema: Any, key: str) -> Any:
        fields = {field.encode_name: field for field in msgspec.structs.fields(schema)}
        prefix = f"{key}." if key else ""
        check_keys(mapping, fields, f"{self._source}: {prefix}")
        values = {}
        for name, field in fields.items():
            if name not in mapping and field.required:
                raise self._build_error(prefix + name, "is missing", "Add it.")
            bare_type = _split_annotation(field.type)[0]
            is_section = _is_struct(bare_type) or get_origin(bare_type) in (dict, *_SEQUENCE_TYPES)
            uses_default = is_section and mapping.get(name) is None and not field.required
            if name in mapping and not uses_default:
                values[field.name] = self.decode_value(mapping[name], field.type, prefix + name)
        try:
            return schema(**values)
        except ValidationError as error:
            raise ValidationError(f"{self._source}: {prefix}{error.message}", error.hint) from None

    def _decode_scalar(
        self, value: object, bare_type: Any, annotations: tuple[Any, ...], key: str
    ) -> Any:
        formats = [item for item in annotations if isinstance(item, Format)]
        constraints = [item for item in annotations if isinstance(item, msgspec.Meta)]
        default_format = _SCALAR_FORMATS.get(bare_type, Format("one text, in quotes"))
        example, pattern, parse, is_secret = formats[0] if formats else default_format
        hint = f"Write it like {example}."
        if get_origin(bare_type) is Literal:
            hint = f"Use one of: {', '.join(map(str, get_args(bare_type)))}."
        if value is None:
            raise self._build_error(key, "has no value", hint)
        try:
            if not isinstance(value, str | int | float):
                raise ValueError("not a scalar")
            text = str(value).lower() if isinstance(value, bool) else str(value)
            if pattern and not re.fullmatch(pattern, text, re.ASCII):
                raise ValueError("no match")
            parse = parse or default_format.parse
            schema = Annotated[bare_type, *constraints] if constraints else bare_type
            return msgspec.convert(parse(text) if parse else text, schema)
        except ValueError, SecdevError, msgspec.ValidationError:
            reason = "is malformed" if is_secret else f"cannot be {value!r:.80}"
            raise self._build_error(key, reason, hint) from None

    def _build_error(self, key: str, reason: str, hint: str) -> ValidationError:
        return ValidationError(f"{self._source}: {key or 'the document'} {reason}.", hint)
