import base64
import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev_newton.optimizer.snapshot import decode_snapshot, encode_object


@pytest.mark.parametrize("repository", ["sha1", "sha256"], indirect=True)
def test_the_files_are_those_of_the_commit(repository):
    repository.write_files({"run me.sh": "exit", "ü/a\tb": ""})
    (repository.root / "optimizer/run me.sh").chmod(0o755)
    commit, written = repository.history.create_candidate_commit("Idea"), repository.read_files()
    repository.write_files({"optimizer.py": "changed since"})
    code = repository.history.read_snapshot(commit)
    assert {name: content.decode() for name, content in code.files.items()} == written
    assert code.executable_paths == ["run me.sh"]
    assert code.tree == repository.run_git("rev-parse", f"{commit}:optimizer")


def test_other_content_cannot_pass_for_a_commit(repository):
    code = repository.history.read_snapshot(repository.log.best.commit)
    assert decode_snapshot(code.commit, [*code.objects, encode_object("blob", b"extra")]) == code
    forged = [
        encode_object("blob", b"forged") if encoded == encode_object("blob", b"best") else encoded
        for encoded in code.objects
    ]
    with pytest.raises(SecdevError, match="not those of the commit"):
        decode_snapshot(code.commit, forged)


def test_links_and_bulk_are_refused(repository):
    (repository.root / "optimizer/link").symlink_to("../evaluator")
    with pytest.raises(SecdevError, match="optimizer/link is a link"):
        repository.history.read_snapshot(repository.history.create_candidate_commit("Link"))
    repository.write_files({"link": None, "table": "x" * 3_000_000})
    with pytest.raises(SecdevError, match="2 MiB"):
        repository.history.read_snapshot(repository.history.create_candidate_commit("Bulk"))


class ObjectBuilder:
    """Makes objects that git itself would refuse to."""

    def __init__(self):
        self.objects = []

    def add_object(self, kind, body):
        self.objects.append(encode_object(kind, body))
        return hashlib.sha1(base64.b64decode(self.objects[-1])).digest()

    def add_tree(self, mode, names, target):
        return self.add_object(
            "tree", b"".join(b"%s %s\0%s" % (mode, name, target) for name in names)
        )

    def decode_snapshot(self, optimizer):
        root = self.add_tree(b"40000", [b"optimizer"], optimizer)
        return decode_snapshot(
            self.add_object("commit", b"tree %s\n" % root.hex().encode()).hex(), self.objects
        )


@pytest.mark.parametrize("name", [b"..", b"/etc/x", b"a/../../b", b"optimizer.py", b"__pycache__"])
def test_no_name_leaves_the_directory_or_hides_another(name):
    builder = ObjectBuilder()
    blob = builder.add_object("blob", b"code")
    assert (
        len(
            builder.decode_snapshot(
                builder.add_tree(b"100644", [b"optimizer.py", b"b"], blob)
            ).files
        )
        == 2
    )
    with pytest.raises(SecdevError, match="cannot hold"):
        builder.decode_snapshot(builder.add_tree(b"100644", [b"optimizer.py", name], blob))


def test_a_tree_that_unfolds_into_millions_is_refused():
    builder = ObjectBuilder()
    tree = builder.add_object("tree", b"")
    for _ in range(7):
        tree = builder.add_tree(b"40000", [b"%d" % n for n in range(50)], tree)
    with pytest.raises(SecdevError, match="more than 200 files"):
        builder.decode_snapshot(tree)


@given(st.binary(), st.lists(st.text() | st.integers() | st.none()))
def test_any_bytes_raise_a_secdev_error(body, invalid_objects):
    builder = ObjectBuilder()
    with pytest.raises(SecdevError):
        builder.decode_snapshot(builder.add_object("tree", body))
    with pytest.raises(SecdevError):
        decode_snapshot("0" * 40, invalid_objects)
