import pytest

from secdev_einstein.remote import mathematica_kernel
from secdev_einstein.remote.protocol import RefusalError


def test_a_missing_kernel_is_named(tmp_path):
    assert mathematica_kernel.prepare_command("sh -x", str(tmp_path), {})[:3] == [
        "sh",
        "-x",
        "-script",
    ]
    with pytest.raises(RefusalError, match="has no /absent/math"):
        mathematica_kernel.prepare_command("/absent/math -x", str(tmp_path), {})
