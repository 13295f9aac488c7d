import pytest

from secdev.sandbox.directory_identity import DirectoryIdentity

LOCAL = DirectoryIdentity(file_system_id=1, inode=7, birth_time_ns=100, handle="aa")
NFS = LOCAL._replace(birth_time_ns=None)
UNSTABLE = DirectoryIdentity(file_system_id=1, inode=7)


@pytest.mark.parametrize(
    ("recorded", "current", "matches", "contradicts"),
    [
        (LOCAL, LOCAL, True, False),
        (LOCAL, LOCAL._replace(inode=8), False, True),
        (LOCAL, LOCAL._replace(birth_time_ns=200), False, True),
        (LOCAL, LOCAL._replace(file_system_id=2), False, False),
        (NFS, NFS, True, False),
        (NFS, NFS._replace(handle="bb"), False, True),
        (LOCAL, NFS._replace(file_system_id=2, handle="bb"), False, False),
        (UNSTABLE, UNSTABLE, False, False),
        (UNSTABLE, UNSTABLE._replace(inode=8), False, False),
    ],
)
def test_only_proof_counts_for_or_against_an_identity(recorded, current, matches, contradicts):
    assert (recorded.matches(current), recorded.contradicts(current)) == (matches, contradicts)


def test_a_link_to_a_directory_does_not_have_its_identity(tmp_path):
    (tmp_path / "old").mkdir()
    identity = DirectoryIdentity.read(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "old").symlink_to("new")
    assert DirectoryIdentity.read(tmp_path / "new").matches(identity)
    assert DirectoryIdentity.read(tmp_path / "old") is None
