"""Git LFS on both sides, with the real git-lfs."""

import hashlib

import pytest

from secdev.features.git_sync.state import SyncPaths
from secdev.protocol import git_sync

INSTALL = "git lfs install --local --skip-repo >/dev/null"
TRACK = "git lfs track '*.dat' >/dev/null"


def get_object_path(content):
    oid = hashlib.sha256(f"{content}\n".encode()).hexdigest()
    return f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"


def format_pointer(content):
    oid = get_object_path(content).rpartition("/")[2]
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content) + 1}"


def commit_model(content):
    return f"echo {content} > model.dat; git add -A; git commit -qm {content}"


@pytest.fixture
def lfs_pair(pair):
    """LFS is set up after the first sync."""
    pair.run_as_user(f"{INSTALL}; {TRACK}; {commit_model('first')}; {commit_model('second')}")
    assert pair.sync_commits() == "same"
    return pair


def test_objects_are_synced_in_both_directions(lfs_pair):
    assert lfs_pair.run_as_agent("touch model.dat; git status --short") == ""
    assert (
        lfs_pair.run_as_agent("git checkout -q HEAD~; cat model.dat; git checkout -q main")
        == "first"
    )
    script = "echo edit > model.dat; git stash -q; cat model.dat; git stash pop -q; cat model.dat"
    assert lfs_pair.run_as_agent(script).split() == ["second", "edit"]
    lfs_pair.run_as_agent(f"{commit_model('third')}; {commit_model('fourth')}")
    assert lfs_pair.sync_commits() == "same"
    assert lfs_pair.run_as_user("git status --short; git show HEAD:model.dat") == format_pointer(
        "fourth"
    )
    assert lfs_pair.run_as_user("git checkout -q HEAD~; cat model.dat") == "third"


def test_object_is_imported_when_attributes_are_uncommitted(pair):
    pair.run_as_user(INSTALL)
    pair.sync_commits()
    pair.run_as_agent(f"{TRACK}; c model.dat")
    assert pair.sync_commits() == "same"
    assert pair.run_as_user("rm model.dat; git restore model.dat; cat model.dat") == "model.dat"


def test_lfs_is_disabled_when_the_user_lacks_it(pair):
    pair.run_as_agent(
        "git config --file $GIT_DIR/system filter.lfs.process 'git-lfs filter-process'"
    )
    system = "unset GIT_CONFIG_NOSYSTEM; export GIT_CONFIG_SYSTEM=$GIT_DIR/system"
    pair.run_as_agent(f"{system}; echo '*.dat filter=lfs' > .gitattributes; {commit_model('raw')}")
    assert pair.sync_commits() == "same"
    assert pair.run_as_user("git status --short; git show HEAD:model.dat") == "raw"


def test_unfetched_object_stays_a_pointer(lfs_pair):
    (lfs_pair.project.root / ".git" / get_object_path("first")).unlink()
    script = "git checkout -q HEAD~ -- model.dat; git mv model.dat old.dat; git commit -qm old"
    assert lfs_pair.run_as_agent(f"{script}; cat old.dat") == format_pointer("first")
    assert lfs_pair.sync_commits() == "same"
    assert lfs_pair.get_user_log()[0] == "old"


def test_raw_content_is_rejected(lfs_pair):
    lfs_pair.run_as_agent("touch empty.dat; git add -A; git commit -qm empty")
    disabled = "-c filter.lfs.process= -c filter.lfs.required=false"
    lfs_pair.run_as_agent(f"echo raw > model.dat; git {disabled} commit -qanm raw")
    lfs_pair.sync_commits()
    assert "not an LFS pointer" in lfs_pair.get_rejection_reason()
    assert lfs_pair.get_user_log()[0] == "empty"


@pytest.mark.parametrize(
    ("script", "expected_reason"),
    [
        ("rm $object", "is missing"),
        ("rm $object; echo THIRD > $object", "is corrupt"),
        ("rm $object; echo longer content > $object", "is corrupt"),
        ("ln -sf $PWD/model.dat $object", "is not a regular file"),
        ("d=${object%/*}; mv $d $d.moved; ln -s $d.moved $d", "is not a regular file"),
        ("rm $object; mkfifo $object", "is not a regular file"),
    ],
)
def test_invalid_object_is_rejected_until_repaired(lfs_pair, script, expected_reason):
    object_path = get_object_path("third")
    lfs_pair.run_as_agent(f"{commit_model('third')}; object=$GIT_DIR/{object_path}; {script}")
    lfs_pair.sync_commits()
    assert f"model.dat, whose LFS object {expected_reason}" in lfs_pair.get_rejection_reason()
    assert lfs_pair.get_user_log("agent/main")[0] == "second"
    assert not (lfs_pair.project.root / ".git" / object_path).exists()

    lfs_pair.run_as_agent("rm -r $GIT_DIR/lfs; git add --renormalize model.dat")
    lfs_pair.sync_commits()
    assert (lfs_pair.project.root / ".git" / object_path).read_text() == "third\n"
    assert lfs_pair.get_user_log()[0] == "third"


@pytest.mark.parametrize("storage", ["", "git config lfs.storage elsewhere"])
def test_subdirectory_gets_only_its_own_objects(empty_pair, storage):
    pair = empty_pair
    pair.run_as_user(
        f"git init -q; {INSTALL}; {storage}\n{TRACK}; {commit_model('outside')}; mkdir a"
    )
    pair.run_as_user(f"cd a; {commit_model('first')}; {commit_model('second')}")
    assert pair.switch_project("a").start_sandbox() == "same"
    assert (
        pair.run_as_agent("git checkout -q HEAD~; cat model.dat; git checkout -q main") == "first"
    )
    pair.run_as_agent(commit_model("third"))
    assert pair.sync_commits() == "same"
    assert pair.run_as_user("rm model.dat; git restore model.dat; cat model.dat") == "third"

    pair.run_as_agent(
        f"echo '{format_pointer('outside')}' > guess.txt; git add -A; git commit -qm guess"
    )
    pair.sync_commits()
    pair.sync_commits()
    assert "guess.txt" in pair.get_rejection_reason()
    assert (SyncPaths(pair.project).root / get_object_path("first")).exists()
    assert not (SyncPaths(pair.project).root / get_object_path("outside")).exists()


@pytest.mark.parametrize(
    "script", ["git config lfs.storage $PWD/../store", "rm -r .git/lfs; ln -s ../../store .git/lfs"]
)
def test_relocated_store_is_not_mounted(pair, script):
    def get_mount_source():
        mounts = pair.extension.get_requirements().mounts
        return next(mount.source for mount in mounts if mount.target == git_sync.LFS_OBJECTS)

    assert get_mount_source() == pair.project.root / ".git/lfs/objects"
    pair.run_as_user(f"mkdir ../store; {script}; {INSTALL}; {TRACK}; {commit_model('first')}")
    assert pair.start_sandbox() == "same"
    assert get_mount_source() == SyncPaths(pair.project).lfs_export
    assert pair.run_as_agent("rm model.dat; git restore model.dat; cat model.dat") == "first"
