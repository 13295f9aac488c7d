"""Read values from a NumPy or HDF5 file. A script for the image's Python, which has the libraries.

Usage: array_reader.py numpy|hdf5 PATH, with a JSON list of keys on stdin. Prints, by key, either
{"value": TEXT} or {"error": TEXT, "choices": [TEXT, ...]}.
"""

import importlib
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

numpy: Any = importlib.import_module("numpy")

_MAX_CHOICES = 100
_INDICES = re.compile(r"(.*?)((?:\[ *-?[0-9]+ *(?:, *-?[0-9]+ *)*\])*)(?:\.(\w+))?")


def load_numpy_arrays(path: str) -> dict[str, Any]:
    content = numpy.load(path, mmap_mode="r", allow_pickle=False)
    return {"": content} if isinstance(content, numpy.ndarray) else content


def load_hdf5_arrays(path: str) -> dict[str, Any]:
    h5py = importlib.import_module("h5py")
    arrays = {}

    def add_item(name: str, item: Any) -> None:
        # Data in another file is not covered by this file's digest.
        if isinstance(item, h5py.Dataset) and not item.is_virtual and not item.external:
            arrays[name] = item
        for attribute, value in item.attrs.items():
            arrays[f"{name}@{attribute}"] = numpy.asarray(value)

    file = h5py.File(path, "r", locking=False)
    add_item("", file)
    file.visititems(add_item)
    return arrays


def iterate_choices(arrays: dict[str, Any]) -> Iterator[str]:
    for name in list(arrays)[:_MAX_CHOICES]:
        try:
            array = arrays[name]
        except ValueError:  # a pickled object
            continue
        shape = tuple(array.shape or ())
        key = name + (str([0] * len(shape)) if shape else "")
        fields = ("real", "imag") if array.dtype.kind == "c" else array.dtype.names or ("",)
        for field in fields:
            yield f"{key}{'.' * bool(field)}{field}" + f" (shape {shape})" * bool(shape)


def read_value(arrays: dict[str, Any], key: str) -> str:
    """`key` is NAME[INDEX, ...].FIELD, where NAME is optional in a file with one array."""
    key = key.removeprefix("/")
    match = _INDICES.fullmatch(key)
    name, index_text, field = (key, "", "") if key in arrays or not match else match.groups()
    if not name and len(arrays) == 1:
        (name,) = arrays
    if name not in arrays:
        raise LookupError(f"has no value at {key!r}" if name else "has several values")
    array, indices = arrays[name], tuple(map(int, re.findall("-?[0-9]+", index_text)))
    shape = tuple(array.shape)
    remaining_shape = shape[len(indices) :]
    if any(length != 1 for length in remaining_shape):
        raise LookupError(f"has several values at {key!r}" if key else "has several values")
    pairs = zip(indices, shape, strict=False)
    if len(indices) > len(shape) or not all(-length <= index < length for index, length in pairs):
        raise LookupError(f"has no value at {key!r}")
    value = array[indices + (0,) * len(remaining_shape)]
    if numpy.iscomplexobj(value):
        if field not in ("real", "imag") and (field or value.imag):
            raise LookupError(f"has the complex value {value} at {key!r}")
        value = value.imag if field == "imag" else value.real
    elif field or array.dtype.names:
        if field not in (array.dtype.names or ()):
            raise LookupError(f"has no single value at {key!r}")
        value = value[field]
    if numpy.ndim(value):
        raise LookupError(f"has several values at {key!r}")
    # str gives the shortest decimal of the value's own type: 0.1 for a float32, not 0.10000000149.
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def main() -> None:
    file_format, path = sys.argv[1:]
    arrays = (load_hdf5_arrays if file_format == "hdf5" else load_numpy_arrays)(path)
    responses: dict[str, dict[str, object]] = {}
    for key in json.load(sys.stdin):
        try:
            responses[key] = {"value": read_value(arrays, key)}
        except (LookupError, ValueError, TypeError, OSError) as error:
            reason = error if type(error) is LookupError else f"is unreadable at {key!r}: {error}"
            responses[key] = {"error": str(reason), "choices": list(iterate_choices(arrays))}
    json.dump(responses, sys.stdout)


if __name__ == "__main__":
    main()
