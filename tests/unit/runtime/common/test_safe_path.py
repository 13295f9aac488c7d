"""Reading below an untrusted directory."""

import os

import pytest

from secdev.common import safe_path


@pytest.mark.parametrize(
    "path", ["link", "linked/file", "../root/real/file", "fifo", "real", "big"]
)
def test_only_plain_files_below_the_root_are_read(tmp_path, path):
    (root := tmp_path / "root").joinpath("real").mkdir(parents=True)
    (root / "real/file").write_text("text")
    (root / "big").write_text("too long")
    (root / "link").symlink_to("real/file")
    (root / "linked").symlink_to("real")
    os.mkfifo(root / "fifo")
    assert safe_path.read_file(root, "real/file", 4) == b"text"
    with pytest.raises(OSError, match="Errno"):
        safe_path.read_file(root, path, 4)
