"""Validating flags, and merging them with the stored options."""

import shlex

import pytest

from secdev.common.errors import SecdevError
from secdev.launcher.flags import Flags, format_flags
from secdev.sandbox.options import Options


def test_flags_add_to_the_remembered_ones_until_a_reset(tmp_path):
    first = Flags(cpus=2, memory="1.5g", mounts=(f"{tmp_path}:rw",)).apply_to(Options())
    second = Flags(cpus=1, mounts=(str(tmp_path),)).apply_to(first)
    assert shlex.split(format_flags(second)) == [
        "--cpus",
        "1",
        "--memory",
        "1536m",
        "--mount",
        str(tmp_path),
    ]
    assert Flags(reset=True).apply_to(second) == Options()


@pytest.mark.parametrize(
    "flags",
    [
        Flags(cpus=float("nan")),
        Flags(memory="4"),
        Flags(gpus="0;x"),
        Flags(mounts=("/nonesuch",)),
        Flags(env=("PATH",)),
        Flags(env=("https_proxy",)),
        Flags(env=("KEY=hunter2",)),
    ],
)
def test_bad_flags_are_rejected_without_echoing_a_secret(flags):
    with pytest.raises(SecdevError) as raised:
        flags.apply_to(Options())
    assert "hunter2" not in str(raised.value)
