"""NumPy arrays, and the .npy format. Nothing is unpickled."""

import math
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from secdev_newton.provenance.comparison.binary import compare_bytes
from secdev_newton.provenance.comparison.models import Difference, Tolerance, require_equal

BLOCK_BYTES = 4 * 1024**2
MAX_LOADED_BYTES = 128 * 1024**2  # of one element, or of an array that must be transposed


def format_index(index: tuple[Any, ...]) -> str:
    return f"index [{', '.join(str(int(value)) for value in index)}]" if index else "value"


def require_same_dtype(expected: np.dtype[Any], actual: np.dtype[Any]) -> None:
    """Byte order does not count."""
    require_equal("dtype", expected.newbyteorder("="), actual.newbyteorder("="))
    if expected.itemsize > MAX_LOADED_BYTES:
        raise ValueError(f"one element has {expected.itemsize} bytes")


def compare_arrays(
    expected: NDArray[Any],
    actual: NDArray[Any],
    tolerance: Tolerance,
    describe_index: Callable[[tuple[Any, ...]], str] = format_index,
) -> None:
    require_equal("shape", expected.shape, actual.shape)
    if expected.dtype.names:
        for name in expected.dtype.names:
            try:
                compare_arrays(expected[name], actual[name], tolerance, describe_index)
            except Difference as difference:
                difference.prefix_position(f"field {name!r}")
                raise
    elif expected.dtype.hasobject:  # HDF5's variable-length strings and rows
        for index in np.ndindex(expected.shape):
            first, second = expected[index], actual[index]
            if isinstance(first, np.ndarray):
                try:
                    compare_arrays(first, second, tolerance)
                except Difference as difference:
                    difference.prefix_position(describe_index(index))
                    raise
            elif first != second:
                raise Difference(describe_index(index), repr(first), repr(second))
    elif not (agreements := _compute_agreements(expected, actual, tolerance)).all():
        index = np.unravel_index(agreements.argmin(), expected.shape)
        raise Difference(describe_index(index), expected[index], actual[index])


def _compute_agreements(
    expected: NDArray[Any], actual: NDArray[Any], tolerance: Tolerance
) -> NDArray[np.bool]:
    if expected.dtype.kind in "mM":
        return np.asarray((expected == actual) | (np.isnat(expected) & np.isnat(actual)))
    if expected.dtype.kind not in "fc":
        return np.asarray(expected == actual)
    with np.errstate(all="ignore"):
        # Extended precision keeps the difference and the modulus from overflowing.
        dtype = np.promote_types(expected.dtype, np.longdouble)
        first, second = expected.astype(dtype), actual.astype(dtype)
        limit = tolerance.absolute + tolerance.relative * np.maximum(abs(first), abs(second))
        is_close = np.isfinite(first) & np.isfinite(second) & (abs(first - second) <= limit)
    is_equal = np.logical_and.reduce(
        [
            (a == b) | (np.isnan(a) & np.isnan(b))
            for a, b in ((first.real, second.real), (first.imag, second.imag))
        ]
    )
    return np.asarray(is_close | is_equal)


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Version 3 differs from version 2 only in the encoding of field names."""
    if npy_format.read_magic(stream) == (1, 0):
        return npy_format.read_array_header_1_0(stream)
    return npy_format.read_array_header_2_0(stream)


def compare_npy(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    """`numpy.save` appends to an open file, so there may be several arrays."""
    while True:
        _compare_next_array(expected, actual, tolerance)
        offsets = expected.tell(), actual.tell()
        prefixes = {stream.read(len(npy_format.MAGIC_PREFIX)) for stream in (expected, actual)}
        if prefixes == {b""}:
            return
        expected.seek(offsets[0])
        actual.seek(offsets[1])
        if prefixes != {npy_format.MAGIC_PREFIX}:
            compare_bytes(expected, actual)
            return


def _compare_next_array(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    shape, is_fortran, dtype = _read_header(expected)
    actual_shape, is_actual_fortran, actual_dtype = _read_header(actual)
    require_equal("shape", shape, actual_shape)
    require_same_dtype(dtype, actual_dtype)
    element_count = math.prod(shape)
    if dtype.hasobject or not dtype.itemsize:
        compare_bytes(expected, actual)
        return
    block_length = max(BLOCK_BYTES // dtype.itemsize, 1)
    if is_fortran != is_actual_fortran:
        if element_count * dtype.itemsize > MAX_LOADED_BYTES:
            raise Difference("Fortran order", is_fortran, is_actual_fortran)
        loaded = _read_elements(actual, actual_dtype, element_count)
        transposed = loaded.reshape(shape if is_fortran else shape[::-1]).T.flat
    for start in range(0, element_count, block_length):
        length = min(block_length, element_count - start)

        def describe_index(index: tuple[Any, ...], start: int = start) -> str:
            position = np.unravel_index(start + index[0], shape, "F" if is_fortran else "C")
            return format_index((*position, *index[1:]))

        if is_fortran == is_actual_fortran:
            actual_block = _read_elements(actual, actual_dtype, length)
        else:
            actual_block = transposed[start : start + length]
        expected_block = _read_elements(expected, dtype, length)
        compare_arrays(expected_block, actual_block, tolerance, describe_index)


def _read_elements(stream: IO[bytes], dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    content = stream.read(count * dtype.itemsize)
    if len(content) < count * dtype.itemsize:
        raise ValueError("the array's data is truncated")
    return np.frombuffer(content, dtype)
