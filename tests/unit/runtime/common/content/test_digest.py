import hashlib
import os

from hypothesis import given, strategies

from secdev.common.content import digest

MIB = 1024**2


def compute_path_digest(path):
    with open(path, "rb") as file:
        return digest.compute_digest(file.fileno(), path.stat().st_size)


def write_sparse_file(path, size, data_by_offset):
    with open(path, "wb") as file:
        file.truncate(size)
        for offset, data in data_by_offset.items():
            os.pwrite(file.fileno(), data, offset)
    return path


def test_the_digest_is_the_sha256_also_with_holes(tmp_path):
    for size, data_by_offset in [(0, {}), (9, {}), (30 * MIB + 1, {5: b"a", 21 * MIB: b"b"})]:
        path = write_sparse_file(tmp_path / "file", size, data_by_offset)
        assert compute_path_digest(path) == hashlib.sha256(path.read_bytes()).digest()


def test_a_long_run_of_zeros_has_one_digest_whether_or_not_it_is_a_hole(tmp_path):
    sparse = write_sparse_file(tmp_path / "sparse", 80 * MIB, {0: b"a"})
    dense = write_sparse_file(tmp_path / "dense", 0, {0: sparse.read_bytes()})
    longer = write_sparse_file(tmp_path / "longer", 80 * MIB + 1, {0: b"a"})
    assert compute_path_digest(sparse) == compute_path_digest(dense) != compute_path_digest(longer)


@given(
    strategies.lists(
        strategies.tuples(strategies.sampled_from([0, 7]), strategies.integers(0, 9000)), max_size=6
    )
)
def test_a_sparse_write_reads_back_equal(tmp_path_factory, runs):
    data = b"".join(bytes([value]) * length for value, length in runs)
    with open(tmp_path_factory.getbasetemp() / "sparse-write", "w+b") as file:
        file.truncate(len(data))
        digest.write_sparsely(file.fileno(), data, 0)
        assert file.read() == data
