"""HDF5, and so NetCDF-4: groups, attributes and datasets. No other file is opened."""

import math
from collections.abc import Iterator
from typing import IO, Any

import h5py
import numpy as np

from secdev_newton.provenance.comparison.arrays import (
    BLOCK_BYTES,
    compare_arrays,
    format_index,
    require_same_dtype,
)
from secdev_newton.provenance.comparison.models import (
    Difference,
    Tolerance,
    require_equal,
    require_same_names,
)

_VARIABLE_ELEMENT_BYTES = 4096  # an estimate, to size the blocks of variable-length data


def compare_hdf5(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    with h5py.File(expected, "r") as expected_file, h5py.File(actual, "r") as actual_file:
        pending = [("", expected_file["/"], actual_file["/"])]
        visited_pairs = set()  # hard links can form a cycle
        while pending:
            path, first, second = pending.pop()
            addresses = tuple(h5py.h5o.get_info(node.id).addr for node in (first, second))
            if addresses in visited_pairs:
                continue
            visited_pairs.add(addresses)
            try:
                names = _compare_nodes(first, second, tolerance)
            except Difference as difference:
                difference.prefix_position(path or "/")
                raise
            pending += ((f"{path}/{name}", first[name], second[name]) for name in reversed(names))


def _compare_nodes(expected: Any, actual: Any, tolerance: Tolerance) -> list[str]:
    """Return the names of the members that remain to be compared."""
    require_equal("type", type(expected).__name__, type(actual).__name__)
    require_same_names("attribute", set(expected.attrs), set(actual.attrs))
    for name in expected.attrs:
        try:
            _compare_attributes(expected, actual, name, tolerance)
        except Difference as difference:
            difference.prefix_position(f"attribute {name!r}")
            raise
    if not isinstance(expected, h5py.Group):
        _require_same_type(expected.dtype, actual.dtype)
        if isinstance(expected, h5py.Dataset):
            _compare_datasets(expected, actual, tolerance)
        return []
    require_same_names("member", set(expected), set(actual))
    links = {name: _describe_link(expected, name) for name in sorted(expected)}
    for name, link in links.items():
        require_equal(f"member {name!r}", link, _describe_link(actual, name))
    return [name for name, link in links.items() if link == "an object"]


def _describe_link(group: Any, name: str) -> str:
    match link := group.get(name, getlink=True):
        case h5py.ExternalLink():
            return f"a link to {link.filename}:{link.path}"
        case h5py.SoftLink():
            return f"a link to {link.path}"
    return "an object"


def _require_same_type(expected: Any, actual: Any) -> None:
    require_same_dtype(expected, actual)
    require_equal("dtype", expected.metadata, actual.metadata)  # enumerations, variable lengths


def _compare_attributes(expected: Any, actual: Any, name: str, tolerance: Tolerance) -> None:
    first, second = expected.attrs.get_id(name), actual.attrs.get_id(name)
    _require_same_type(first.dtype, second.dtype)
    require_equal("shape", first.shape, second.shape)
    if first.shape is not None:
        values = [_resolve_references(node, node.attrs[name]) for node in (expected, actual)]
        compare_arrays(values[0], values[1], tolerance)


def _resolve_references(node: Any, value: Any) -> Any:
    """Return `value` as an array, with each reference replaced by its target's name."""
    array = np.array(value, dtype=object if isinstance(value, str | bytes) else None)
    if not array.dtype.hasobject:
        return array
    for name in array.dtype.names or ():
        array[name] = _resolve_references(node, array[name])
    if not array.dtype.names:
        for index in np.ndindex(array.shape):
            if isinstance(element := array[index], np.ndarray):
                array[index] = _resolve_references(node, element)
            elif isinstance(element, h5py.Reference):
                array[index] = _describe_reference(node, element)
    return array


def _describe_reference(node: Any, reference: Any) -> tuple[bytes, ...]:
    if not reference:
        return ()
    name = h5py.h5r.get_name(reference, node.id)
    if isinstance(reference, h5py.RegionReference):
        return name, h5py.h5r.get_region(reference, node.id).encode()
    return (name,)


def _describe_external_storage(dataset: Any) -> list[Any]:
    if not dataset.is_virtual:
        return list(dataset.external or ())
    return [
        (source.file_name, source.dset_name, source.vspace.encode(), source.src_space.encode())
        for source in dataset.virtual_sources()
    ]


def _compare_datasets(expected: Any, actual: Any, tolerance: Tolerance) -> None:
    storage = _describe_external_storage(expected)
    require_equal("external storage", storage, _describe_external_storage(actual))
    if storage:  # even the shape of a virtual dataset may come from another file
        return
    require_equal("shape", expected.shape, actual.shape)
    if not expected.size:
        return
    element_bytes = _VARIABLE_ELEMENT_BYTES if expected.dtype.hasobject else expected.dtype.itemsize
    for block in _split_into_blocks(expected.shape, max(BLOCK_BYTES // element_bytes, 1)):

        def describe_index(index: tuple[Any, ...], block: tuple[slice, ...] = block) -> str:
            offsets = (part.start + value for part, value in zip(block, index, strict=False))
            return format_index((*offsets, *index[len(block) :]))

        first, second = (_resolve_references(node, node[block]) for node in (expected, actual))
        compare_arrays(first, second, tolerance, describe_index)


def _split_into_blocks(shape: tuple[int, ...], max_length: int) -> Iterator[tuple[slice, ...]]:
    """Yield selections of at most `max_length` elements that cover `shape` in C order."""
    if math.prod(shape) <= max_length:
        yield ()
        return
    step = max(max_length // math.prod(shape[1:]), 1)
    for start in range(0, shape[0], step):
        for rest in _split_into_blocks(shape[1:], max_length):
            yield (slice(start, start + step), *rest)
