import pytest

from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev_einstein.common.site_models import SshRequest
from secdev_einstein.host.ssh_service import match_transfer_program


@pytest.mark.parametrize("size", [[24], [24, -1], [24, 2**16], [24, "80"], [24, True]])
def test_an_invalid_terminal_size_is_rejected(size):
    message = {"host": "gpu", "command": "", "terminal": "xterm", "size": size}
    with pytest.raises(SecdevError, match="size"):
        decode_message(message, SshRequest, "The request")


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (r"rsync --server --sender -logDtpre.iLsfxCIvu . a\ \(b\)/*.h5", "rsync"),
        ("scp -r -t results", "scp"),
        ("git-upload-pack 'a;b'\\''.git'", "git"),
        ("git receive-pack 'repo'", "git"),
        ("rsync -a a b", None),
        ("git gc", None),
        ("rsync --server . a; make", None),
        ("rsync --server . $(make)", None),
        ("scp -t a\nmake", None),
        ("git-upload-pack \\'; make; echo '", None),
    ],
)
def test_only_a_single_transfer_command_has_no_time_limit(command, program):
    assert match_transfer_program(command) == program
