import os
import random
import re
import shutil
import subprocess

import pytest

from secdev.features.git_sync.extension import GitSyncExtension
from secdev.protocol import layout
from secdev.sandbox.project import Project
from secdev_newton.record import blocks, checksums, log, long_log, problems, protection
from secdev_newton.record.guest.merge_driver import merge_files
from secdev_newton.record.host import commands, reconciliation, reports
from secdev_newton.record.host import store as store_module
from secdev_newton.record.host.extension import RecordExtension
from secdev_newton.record.host.reconciler import Reconciler
from secdev_newton.record.host.requests import KeepRequest
from secdev_newton.record.host.store import list_kept_entries, open_store
from tests.support.record import RecordFixture

HANDWRITTEN_ENTRY = (
    "\n## 2020-01-02 03:04 UTC By hand\n- **Goal:** g\n- **Method:** m\n- **Substeps:** none\n"
    "- **Outcome:** o\n- **Next:** none\n"
)


class ProtectedRecord(RecordFixture):
    """A record whose helpers call a real reconciler directly, in place of the daemon's socket."""

    is_agent_running = True
    is_daemon_running = True

    def start_daemon(self):
        self.reconciler = Reconciler(self.project, lambda _: self.is_agent_running)
        self.is_daemon_running = True
        self.reconciler.synchronize_record()

    def send_message(self, operation, **arguments):
        if not self.is_daemon_running:
            return None
        if operation == protection.KEEP_OPERATION:
            self.reconciler.keep_block(KeepRequest(**arguments))
        else:
            self.reconciler.synchronize_record()
        return {}

    def append_entry(self, title, outcome="seen"):
        entry = log.compose(title, goal="g", method="m", outcome=outcome)
        return log.append(self.root, entry)

    def write_and_synchronize(self, name, text, *, is_user=False):
        self.reconciler.synchronize_record()
        self.is_agent_running = not is_user
        self.write(name, text)
        self.reconciler.synchronize_record()
        self.is_agent_running = True

    def list_alterations(self):
        with open_store(self.project) as store:
            return store.list_alterations(reports.UNREVIEWED)

    def list_checksum_findings(self):
        return [finding for finding in self.list_findings() if finding["check"] == "seals"]


@pytest.fixture
def record(bare, tmp_path, monkeypatch):
    record = ProtectedRecord(bare.root)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    record.project = project = Project.from_path(record.root)
    project.register()
    project.daemon_directory.mkdir(parents=True)
    (project.daemon_directory / protection.ROOT_FILE).write_text(str(record.root))
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.setattr(layout, "DAEMON_DIRECTORY", project.daemon_directory)
    monkeypatch.setattr(protection, "send_message", record.send_message)
    monkeypatch.setattr(commands.daemon_client, "check_running", lambda _: False)
    record.write("LOG.md", "# Log\n")
    record.write("PROBLEMS.md", "# Problems\n\n## Dead ends\n\n- Plain item\n\n## Mine\n")
    record.start_daemon()
    record.first, record.second, record.third = (
        record.append_entry(title, outcome)
        for title, outcome in (("First", "seen"), ("Second", "refuted"), ("Third", "noted"))
    )
    problems.add_dead_end(record.root, problems.DeadEnd("Dense", "eigh", "too slow", "never"))
    return record


def test_any_subset_of_removed_entries_comes_back_in_order(record):
    for number in range(5):
        record.append_entry(f"Entry {number}")
    text, generator = record.read("LOG.md"), random.Random(1)
    for _ in range(15):
        sections = [entry.text for entry in log.Log(text).sections if generator.random() < 0.5]
        record.write("LOG.md", "# Log\n\n" + "".join(sections))
        assert log.Log.read(record.root).text.rstrip() == text.rstrip()
    assert record.list_alterations() == []


@pytest.mark.parametrize(
    ("pattern", "replacement", "kind"),
    [
        ("refuted", "confirmed", "edited"),
        ("refuted", "pending", "reopened"),
        ("Second", "Renamed", "edited"),
        (r"\n(?=- \*\*Outcome:\*\* +refuted)", " ", "edited"),
        (r"(?s)(refuted.*?Id:\*\* +)\w+", r"\g<1>12345678", "edited"),
    ],
)
def test_an_altered_entry_is_restored_and_its_text_kept(record, pattern, replacement, kind):
    text = record.read("LOG.md")
    altered_text = re.sub(pattern, replacement, text)
    for _ in range(2):
        record.write_and_synchronize("LOG.md", altered_text)
        assert record.read("LOG.md") == text
    (alteration,) = record.list_alterations()
    assert (alteration.kind, alteration.id) == (kind, record.second.id)
    assert alteration.text == log.Log(altered_text).sections[1].text
    (finding,) = record.list_checksum_findings()
    assert finding["severity"] == ("error" if kind == "edited" else "warning")


@pytest.mark.parametrize(("opener", "closer"), [("<!--", "-->"), ("```", "```"), ("~~~~", "")])
def test_a_hidden_entry_is_exposed(record, opener, closer):
    second_text = record.second.text
    text = record.read("LOG.md").replace(second_text, f"{opener}\n{second_text}\n{closer}\n")
    record.write_and_synchronize("LOG.md", text)
    assert list(blocks.find_hidden_spans(record.read("LOG.md"))) == []
    assert [entry.title for entry in record.entries] == ["First", "Second", "Third"]
    assert record.list_alterations()[0].kind == "hidden"


def test_a_copy_is_removed_and_a_remark_stays(record):
    text = record.read("LOG.md") + "\nA remark.\n"
    record.write_and_synchronize("LOG.md", f"{text}\n{record.first.text}")
    assert record.read("LOG.md").rstrip() == text.rstrip()
    assert record.list_alterations() == []


def test_a_deleted_checksum_file_is_restored_and_reported(record):
    expected = checksums.load_checksums(record.root)
    record.reconciler.synchronize_record()
    (record.root / ".record/seals").unlink()
    record.reconciler.synchronize_record()
    assert checksums.load_checksums(record.root) == expected
    assert [alteration.kind for alteration in record.list_alterations()] == ["deleted"]


def test_dead_ends_come_back_into_their_section(record):
    text = record.read("PROBLEMS.md")
    expected = problems.parse_dead_ends(text, 10)
    assert expected[1] == 2
    for new_text in ("", "## Dead ends\n## Mine\n", text.replace("too slow", "fine")):
        record.write_and_synchronize("PROBLEMS.md", new_text)
        assert problems.parse_dead_ends(record.read("PROBLEMS.md"), 10) == expected
    assert [alteration.kind for alteration in record.list_alterations()] == ["edited"]


def test_a_handwritten_dead_end_is_kept_with_its_subheadings(record):
    dead_end = "### By hand\nIt diverges.\n#### Why\nSee\n#12 in the tracker.\n"
    text = record.read("PROBLEMS.md")
    record.write_and_synchronize("PROBLEMS.md", text.replace("## Mine", f"{dead_end}\n## Mine"))
    record.write_and_synchronize("PROBLEMS.md", text)
    assert dead_end in record.read("PROBLEMS.md")


def test_a_comment_in_a_code_fence_does_not_end_the_dead_ends(record):
    dead_end = "### By hand\n```sh\n# comment\nmake\n```\nIt diverges.\n"
    text = record.read("PROBLEMS.md")
    record.write_and_synchronize("PROBLEMS.md", text.replace("## Mine", f"{dead_end}\n## Mine"))
    problems.add_dead_end(record.root, problems.DeadEnd("Later", "a", "b", "c"))
    assert dead_end in record.read("PROBLEMS.md")
    record.write_and_synchronize("PROBLEMS.md", text)
    assert dead_end in record.read("PROBLEMS.md")
    assert record.list_alterations() == []


def test_a_handwritten_entry_is_restored_with_the_files_line_endings(record):
    text = record.read("LOG.md")
    record.write_and_synchronize("LOG.md", text + HANDWRITTEN_ENTRY)
    record.write_and_synchronize("LOG.md", text.replace("\n", "\r\n"))
    assert b"By hand\r\n- **Goal:** g\r\n" in (record.root / "LOG.md").read_bytes()


def test_an_entry_written_and_removed_while_the_daemon_is_down_comes_back(record):
    text = record.read("LOG.md")
    record.is_daemon_running = False
    entry = record.append_entry("Offline")
    record.write("LOG.md", text)
    record.start_daemon()
    assert record.read("LOG.md") == f"{text}\n{entry.text}"
    assert list((record.project.home / protection.SPOOL_DIRECTORY).iterdir()) == []


def test_appending_and_closing_parse_only_the_tail(record, monkeypatch):
    record.reconciler.synchronize_record()
    monkeypatch.setattr(reconciliation, "compare_text", None)
    entry = record.append_entry("Open", outcome="")
    record.append_entry("Later")
    log.amend(record.root, entry.id, lambda entry: entry.with_value("Outcome", "done"))
    record.reconciler.synchronize_record()
    assert len(list_kept_entries(record.project)) == 5


@pytest.mark.parametrize("create_obstacle", [os.mkfifo, os.mkdir, lambda p: p.symlink_to("../own")])
def test_a_special_file_is_moved_aside(record, create_obstacle):
    text, outside_path = record.read("LOG.md"), record.root.parent / "own"
    outside_path.write_text(HANDWRITTEN_ENTRY)
    (record.root / "LOG.md").unlink()
    create_obstacle(record.root / "LOG.md")
    record.reconciler.synchronize_record()
    assert record.read("LOG.md") == text
    assert outside_path.read_text() == HANDWRITTEN_ENTRY
    assert len(list(record.root.glob("LOG.md.unreadable-*"))) == 1


def test_a_full_store_is_reported_and_keeps_the_old_entries(record, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_VERSION_COUNT", 6)
    for title in ("Fits", "Too many"):
        record.append_entry(title)
    record.write_and_synchronize("LOG.md", "")
    assert [entry.title for entry in record.entries] == ["First", "Second", "Third", "Fits"]
    assert "is full" in RecordExtension(record.project).get_status(True).lines[0]


def test_the_users_edit_becomes_the_kept_version(record):
    old_text = record.read("LOG.md")
    record.commit()
    text = old_text.replace("refuted", "refuted at L=12")
    record.write_and_synchronize("LOG.md", text, is_user=True)
    assert checksums.load_checksums(record.root)[record.entries[1].checksum] == record.second.id
    record.write_and_synchronize("LOG.md", old_text)
    assert record.read("LOG.md") == text
    assert record.list_checksum_findings() == []


def test_the_users_checkout_is_not_undone(record):
    text, extension = record.read("LOG.md"), RecordExtension(record.project)
    assert extension.describe_unsaved_state() is None
    record.write_and_synchronize("LOG.md", "# Log\n", is_user=True)
    record.append_entry("On the branch")
    assert [entry.title for entry in record.entries] == ["On the branch"]
    assert record.list_checksum_findings() == []
    assert "(3)" in extension.describe_unsaved_state()
    commands.restore(record.second.id)
    assert [entry.title for entry in record.entries] == ["Second", "On the branch"]
    record.write_and_synchronize("LOG.md", text, is_user=True)
    record.write_and_synchronize("LOG.md", "")
    assert record.read("LOG.md") == text


def test_accepting_an_undone_edit_clears_the_audit(record):
    text = record.read("LOG.md").replace("refuted", "confirmed")
    record.write_and_synchronize("LOG.md", text)
    assert len(record.list_checksum_findings()) == 1
    commands.accept(record.second.id)
    assert log.Log.read(record.root).text == text
    assert record.list_checksum_findings() == []


def test_redacted_text_leaves_the_store_and_does_not_come_back(record):
    text = record.read("LOG.md")
    database_path = record.project.state / "record/store.sqlite"
    record.write_and_synchronize("LOG.md", text.replace("refuted", "refuted twice"))
    assert b"refuted" in database_path.read_bytes()
    commands.redact(record.second.id, yes=True)
    for is_user in (False, True):
        record.write_and_synchronize("LOG.md", text, is_user=is_user)
        record.reconciler.run_deferred_restoration()
        assert [entry.title for entry in record.entries] == ["First", "Redacted", "Third"]
        assert b"refuted" not in database_path.read_bytes()
    assert record.list_checksum_findings() == []


def test_a_dead_end_can_be_redacted(record):
    dead_end = blocks.parse_blocks("PROBLEMS.md", record.read("PROBLEMS.md"))[1]
    commands.redact(dead_end.id, yes=True)
    assert "eigh" not in record.read("PROBLEMS.md")
    assert "redacted by the user" in record.read("PROBLEMS.md")


def test_only_kept_blocks_make_a_file_restorable(record):
    assert record.reconciler.request_withdrawal("LOG.md", b"# Log\n")
    # Nothing would bring back a change of whitespace.
    base_content = record.read("LOG.md").replace("\n", "\r\n").encode()
    assert not record.reconciler.request_withdrawal("LOG.md", base_content)
    record.append_entry("Open", outcome="")
    assert not record.reconciler.request_withdrawal("LOG.md", b"# Log\n")


def run_host_git(record, *arguments, status=0):
    identity = ("-c", "user.name=User", "-c", "user.email=user@example.org")
    completed_process = subprocess.run(["git", *identity, *arguments], cwd=record.root)
    assert completed_process.returncode == status


def synchronize_as_user(record):
    record.is_agent_running = False
    record.reconciler.synchronize_record()
    record.is_agent_running = True


@pytest.mark.parametrize("is_edit", [True, False])
def test_the_users_stash_does_not_adopt_the_agents_committed_change(record, is_edit):
    GitSyncExtension(record.project).prepare_start()
    record.reconciler.synchronize_record()
    text = record.read("LOG.md")
    old, new = ("refuted", "confirmed") if is_edit else (record.second.text + "\n", "")
    record.write("LOG.md", text.replace(old, new))
    record.commit()
    record.reconciler.synchronize_record()
    assert record.read("LOG.md") == text
    run_host_git(record, "stash", "-q")
    synchronize_as_user(record)
    assert record.read("LOG.md") == text.replace(old, new)
    assert list_kept_entries(record.project)[1].get("Outcome") == "refuted"
    record.reconciler.run_deferred_restoration()
    assert record.read("LOG.md") == text


def test_the_user_can_repeat_an_undone_edit_by_hand(record):
    GitSyncExtension(record.project).prepare_start()
    record.commit()
    text = record.read("LOG.md").replace("refuted", "confirmed")
    record.write_and_synchronize("LOG.md", text)
    record.write_and_synchronize("LOG.md", text, is_user=True)
    record.reconciler.run_deferred_restoration()
    assert record.read("LOG.md") == text


def test_the_users_merge_conflict_removes_no_entry_from_the_store(record):
    GitSyncExtension(record.project).prepare_start()
    record.commit()
    base_text = record.read("LOG.md")
    run_host_git(record, "switch", "-qc", "theirs")
    record.write("LOG.md", base_text + HANDWRITTEN_ENTRY)
    record.commit()
    run_host_git(record, "switch", "-q", "-")
    entry = HANDWRITTEN_ENTRY.replace("By hand", "Ours").replace("** g", "** another goal")
    record.write_and_synchronize("LOG.md", base_text + entry)
    record.commit()
    run_host_git(record, "merge", "-q", "theirs", status=1)
    conflict_text = record.read("LOG.md")
    synchronize_as_user(record)
    assert record.read("LOG.md") == conflict_text
    assert record.reconciler.has_unresolved_conflict()
    record.write_and_synchronize("LOG.md", base_text + HANDWRITTEN_ENTRY)
    assert {"Ours", "By hand"} <= {entry.title for entry in record.entries}


def test_a_pass_follows_a_moved_project_and_leaves_its_successor_alone(record):
    text, root = record.read("LOG.md"), record.root
    new_root = root.rename(root.with_name("renamed"))
    root.mkdir()
    (new_root / "LOG.md").unlink()
    record.reconciler.synchronize_record()
    assert (new_root / "LOG.md").read_text() == text
    shutil.rmtree(new_root)
    record.reconciler.synchronize_record()
    assert list(root.iterdir()) == []


def test_the_merge_driver_joins_both_sides_entries(record):
    first, second, third = record.first.text, record.second.text, record.third.text
    paths = [record.root / name for name in ("base", "current", "other")]
    for path, texts in zip(paths, ([first], [first, second], [first, second, third]), strict=True):
        path.write_text("\n".join(["# Log\n", *texts]))
    assert merge_files("LOG.md", *paths)
    assert paths[1].read_text() == record.read("LOG.md")


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_a_long_log_is_appended_to_in_place(record, monkeypatch, line_ending):
    monkeypatch.setattr(long_log, "MIN_BYTES", 1)
    text = record.read("LOG.md")
    record.write("LOG.md", text.replace("\n", line_ending))
    inode = (record.root / "LOG.md").stat().st_ino
    entry = record.append_entry("Appended")
    log.append(record.root, entry)
    expected = f"{text}\n{entry.text}".replace("\n", line_ending).encode()
    assert (record.root / "LOG.md").read_bytes() == expected
    assert (record.root / "LOG.md").stat().st_ino == inode
    assert checksums.load_checksums(record.root)[entry.checksum] == entry.id
    record.write("LOG.md", expected[:-60])
    assert log.Log.read(record.root).text == f"{text}\n{entry.text}"
    assert record.add_entry("Resumed", outcome="") == record.add_entry("Resumed")


def test_deleting_a_checksum_file_that_no_pass_has_seen_is_reported(record):
    with open_store(record.project) as store:
        store.set_property("fingerprints", {})
    record.is_daemon_running = False
    record.append_entry("Offline")
    (record.root / ".record/seals").unlink()
    record.start_daemon()
    assert [alteration.kind for alteration in record.list_alterations()] == ["deleted"]
