"""NumPy's formats and HDF5."""

import io
import os

import h5py
import numpy as np
import pytest

from secdev_newton.provenance.comparison import arrays, hdf5


def encode_npy(*values):
    stream = io.BytesIO()
    for value in values:
        np.save(stream, value)
    return stream.getvalue()


def encode_npz(value):
    stream = io.BytesIO()
    np.savez_compressed(stream, values=value)
    return stream.getvalue()


def encode_hdf5(value, edit=lambda file: None):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file["group/values"] = value
        edit(file)
    return stream.getvalue()


@pytest.mark.parametrize("encode", [encode_npy, encode_npz, encode_hdf5])
@pytest.mark.parametrize("seed", range(15))
def test_an_array_differs_only_at_its_changed_element(compare_contents, monkeypatch, encode, seed):
    for module in (arrays, hdf5):
        monkeypatch.setattr(module, "BLOCK_BYTES", 100)
    generator = np.random.default_rng(seed)
    shape = tuple(generator.integers(1, 7, generator.integers(1, 4)))
    values = generator.uniform(1, 2, shape) * (1, 1 + 2j)[seed % 2]
    expected = encode(np.array(values, order=generator.choice(["C", "F"])))
    values = np.array(values * (1 + 1e-11), order=generator.choice(["C", "F"]))
    assert compare_contents(expected, encode(values)).status == "equivalent"
    index = [int(generator.integers(length)) for length in shape]
    values[tuple(index)] *= 1 + 1e-7
    result = compare_contents(expected, encode(values))
    assert result.position.endswith(f"index {index}")
    assert complex(result.actual) == values[tuple(index)]


RECORD = np.dtype([("n", "i8"), ("x", "f8", (2,))])


@pytest.mark.parametrize("encode", [encode_npy, encode_hdf5])
@pytest.mark.parametrize(
    ("expected", "actual", "position"),
    [
        ([np.nan, np.inf, 1.0], [np.nan, np.inf, 1 + 1e-12], ""),
        (np.array([1.0], ">f8"), np.array([1.0], "<f8"), ""),
        (1.0, 1.1, "value"),
        ([np.nan], [1.0], "index [0]"),
        ([np.inf], [-np.inf], "index [0]"),
        ([np.inf], [1e308], "index [0]"),
        ([1.7e308 + 1.7e308j], [-1.7e308 + 1.7e308j], "index [0]"),
        ([complex(np.nan, 1)], [complex(np.nan, 2)], "index [0]"),
        ([10**18], [10**18 + 1], "index [0]"),
        ([b"1.0"], [b"1.1"], "index [0]"),
        ([1.0, 2.0], [[1.0, 2.0]], "shape"),
        ([1.0], np.array([1.0], "f4"), "dtype"),
        (np.array([(1, [1, 2])], RECORD), np.array([(1, [1, 2 + 1e-12])], RECORD), ""),
        (np.array([(1, [1, 2])], RECORD), np.array([(1, [1, 3])], RECORD), "'x', index [0, 1]"),
    ],
)
def test_special_values_shapes_and_dtypes(compare_contents, encode, expected, actual, position):
    result = compare_contents(encode(expected), encode(actual))
    assert result.status == ("different" if position else "equivalent"), result
    assert result.position.endswith(position)


def test_every_array_of_an_appended_file_counts(compare_contents):
    expected = encode_npy([1.0], [2.0])
    assert compare_contents(expected, encode_npy([1.0], [2 + 1e-12])).status == "equivalent"
    assert compare_contents(expected, encode_npy([1.0], [3.0])).actual == "3.0"
    assert compare_contents(expected, encode_npy([1.0])).status == "different"
    assert compare_contents(expected, expected[:-1]).status == "error"


def test_an_object_array_is_not_unpickled(compare_contents, tmp_path):
    class CreatesDirectory:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    contents = [encode_npy(np.array([CreatesDirectory(), value])) for value in (1, 2)]
    assert compare_contents(*contents).status == "different"
    assert not (tmp_path / "created").exists()
    np.load(io.BytesIO(contents[0]), allow_pickle=True)
    assert (tmp_path / "created").exists()


def add_features(file):
    file.attrs.update(unit="eV", step=0.1, empty=h5py.Empty("f8"), names=["a", "b"])
    file["label"] = "text"
    file["empty"] = h5py.Empty("f8")
    file["type"] = RECORD
    file["soft"] = h5py.SoftLink("/group")
    file["group/cycle"] = file["group"]
    file.create_dataset("rows", (2,), h5py.vlen_dtype("f8"))[0] = [1.0, 2.0]
    file["axis"] = [0.0]
    file["axis"].make_scale()
    file["group/values"].dims[0].attach_scale(file["axis"])  # references, as in NetCDF-4
    file["reference"] = file["axis"].ref
    file.attrs["reference"] = file["axis"].ref


@pytest.mark.parametrize(
    ("edit", "position"),
    [
        (lambda file: file.attrs.modify("step", 0.1 + 1e-14), ""),
        (lambda file: file.attrs.modify("step", 0.2), "/, attribute 'step', value"),
        (lambda file: file.attrs.modify("unit", "J"), "/, attribute 'unit', value"),
        (lambda file: file["group"].attrs.create("new", 1), "/group, attribute 'new'"),
        (lambda file: file.create_group("group/new"), "/group, member 'new'"),
        (lambda file: file["label"].__setitem__((), "other"), "/label, value"),
        (lambda file: file["rows"].__setitem__(0, [1.0, 3.0]), "/rows, index [0], index [1]"),
        (lambda file: file["reference"].__setitem__((), file["rows"].ref), "/reference, value"),
    ],
)
def test_hdf5_attributes_groups_and_references(compare_contents, edit, position):
    actual = encode_hdf5([1.0], lambda file: (add_features(file), edit(file)))
    result = compare_contents(encode_hdf5([1.0], add_features), actual)
    assert result[1:3] == ("different" if position else "equivalent", position), result


def test_hdf5_external_data_is_compared_by_name_and_never_opened(compare_contents):
    def encode_links(value, target):
        def add_links(file):
            file["link"] = h5py.ExternalLink(target, "/x")
            file.create_dataset("raw", (4,), "f8", external=[("absent.bin", 0, 32)])
            layout = h5py.VirtualLayout((4,), "f8")
            layout[:] = h5py.VirtualSource("absent.h5", "x", (4,))
            file.create_virtual_dataset("virtual", layout)

        return encode_hdf5(value, add_links)

    expected = encode_links(1.0, "absent.h5")
    assert compare_contents(expected, encode_links(1 + 1e-12, "absent.h5")).status == "equivalent"
    assert compare_contents(expected, encode_links(1.0, "b.h5")).actual == "a link to b.h5:/x"
