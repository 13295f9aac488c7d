import zlib

import pytest

from secdev_newton.provenance.guest.variables import select_variables

SHELL = {"OMP_NUM_THREADS": "2", "LANG": "C.UTF-8", "WANDB_ENTITY": "the-users-group"}
INITIAL = f"OMP_NUM_THREADS={zlib.crc32(b'2'):x} LANG={zlib.crc32(b'C.UTF-8'):x} WANDB_ENTITY"


def select_with(**variables):
    return select_variables({**SHELL, "SECDEV_INITIAL_VARIABLES": INITIAL, **variables})


def test_only_what_differs_from_a_new_shell_is_recorded():
    changes = {"OMP_NUM_THREADS": "1", "SIZE": "12", "MAX_TOKENS": "9", "PYTHONPATH": "code"}
    changes["GIT_AUTHOR_NAME"] = "User"
    assert select_with(**changes, SHLVL="2", CLAUDECODE="1") == (changes, ["WANDB_ENTITY"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HF_TOKEN", "short"),
        ("db_password", "short"),
        ("AUTHORIZATION", "short"),
        ("COPY", "--group the-users-group"),
        ("DATABASE", "postgres://me:pw@example.org/db"),
        ("HEADER", "Bearer 0123456789abcdef0123456789"),
        ("LATIN", "caf\udce9"),
    ],
)
def test_a_possible_secret_is_withheld(name, value):
    assert select_with(**{name: value}) == ({}, sorted([name, "WANDB_ENTITY"]))
