"""The guest side of a trial: its directory in the project, its git tag, and its daemon requests."""

import json
import os
import tempfile
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.schema import decode_message
from secdev.common.storage import create_directory, load_record, write_atomically
from secdev.guest.daemon_client import send_request
from secdev_newton import git
from secdev_newton.calibration import cases, corpus, design, models
from secdev_newton.scaffold import render_template

SEAL, LABELS, VERDICTS = "seal.json", "labels.json", "verdicts.json"
_RESPONSE = "The daemon's response"


def list_trials() -> list[Message]:
    return list(send_request(models.ListTrialsRequest())["trials"])


def write_files(directory: Path, files: cases.Files) -> None:
    for name, text in sorted(files.items()):
        path = Path(os.path.normpath(directory / name))
        if not path.is_relative_to(directory):
            raise SecdevError(f"The corpus names {name}, which lies outside it.", "Seal it anew.")
        create_directory(path.parent)
        write_atomically(path, text)


class Trial:
    def __init__(self, root: Path, name: str) -> None:
        self.root = root
        self.name = cases.check_name(name, "a trial")
        self.relative_path = self.tag = f"calibration/{name}"
        self.directory = root / self.relative_path

    def fetch_status(self) -> models.TrialStatus:
        response = send_request(models.TrialStatusRequest(self.name))
        return decode_message(response, models.TrialStatus, _RESPONSE)

    def fetch_reviews(self, arm: str) -> dict[str, models.Review]:
        response = send_request(models.ListReviewsRequest(self.name, arm))
        return decode_message(response, dict[str, models.Review], _RESPONSE)

    def start_review(self, arm: str, case: str) -> cases.Files:
        """Return the case's files. The daemon counts an attempt."""
        return dict(send_request(models.StartReviewRequest(self.name, arm, case))["files"])

    def record_verdict(self, arm: str, case: str, verdict: Message) -> None:
        send_request(models.RecordVerdictRequest(self.name, arm, case, verdict))

    def save_file(self, name: str, record: object) -> None:
        create_directory(self.directory)
        text = json.dumps({"version": 1, **msgspec.to_builtins(record)}, indent=1)
        write_atomically(self.directory / name, text + "\n")

    def load_file(self, name: str) -> Message:
        if not (record := load_record(self.directory / name)):
            hint = f"The last step of `research-calibrate run {self.name}` writes it."
            raise SecdevError(f"{self.relative_path}/{name} is missing.", hint)
        return record

    def read_frozen_file(self, commit: str, name: str) -> bytes:
        return git.run_git(self.root, "cat-file", "blob", f"{commit}:./{self.relative_path}/{name}")

    def load_frozen_design(self, commit: str) -> design.Design:
        content = self.read_frozen_file(commit, design.FILE)
        return design.parse_frozen_design(content, f"{self.relative_path}/{design.FILE}")

    def get_tagged_commit(self, expected: str = "") -> str:
        ref = f"refs/tags/{self.tag}^{{commit}}"
        commit = git.run_git(self.root, "rev-parse", "-q", "--verify", ref, accept=(0, 1))
        if not commit or expected not in ("", commit.decode().strip()):
            hint = f"Put it back: git tag -f {self.tag} {expected}" if expected else "Fetch it."
            raise SecdevError(f"The tag {self.tag} is gone or has moved.", hint)
        return commit.decode().strip()

    def _write_initial_files(self, status: models.TrialStatus) -> None:
        self.save_file(SEAL, status.seal)
        if not (self.directory / design.FILE).exists():
            text = render_template("calibration/design.yaml.j2", name=self.name)
            write_atomically(self.directory / design.FILE, text)

    def _reject_committed_corpus(self, directory: Path) -> None:
        if directory.is_relative_to(self.root):
            path = f":(literal){directory}"
            in_history = git.run_git(self.root, "rev-list", "-1", "--all", "--reflog", "--", path)
            if in_history or git.run_git(self.root, "ls-files", "--", path):
                raise SecdevError(
                    "git holds this corpus, so a reviewer could read the labels there.",
                    "Use cases that were never added to git; or --keep, which the report notes.",
                )

    def seal_corpus(self, directory: Path, *, keep: bool) -> models.Seal:
        """Unless `keep`, the corpus moves to the daemon, and comes back when the trial ends."""
        directory = directory.resolve()
        loaded_corpus = corpus.load_corpus(directory)
        paths = {directory / corpus.LISTING_FILE}
        for case in loaded_corpus["cases"]:
            case_sources = corpus.list_case_sources(directory, case["label"]["origin"])
            paths.update(directory / name for name in case_sources.values())
        if not keep:
            self._reject_committed_corpus(directory)
            if not all(os.access(path.parent, os.W_OK) for path in paths):
                raise SecdevError(
                    f"{directory} cannot be moved.", "Add --keep, which the report notes."
                )
        with tempfile.TemporaryFile() as corpus_file:
            corpus_file.write(json.dumps(loaded_corpus).encode())
            corpus_file.seek(0)
            send_request(models.SealRequest(self.name, keep), descriptors=[corpus_file.fileno()])
        if not keep:
            for path in paths:
                path.unlink()
            parents = {parent for path in paths for parent in path.parents}
            for parent in sorted(parents - {self.root, Path.cwd()}, reverse=True):
                # Even a directory's name could reveal the flaw.
                if parent.is_relative_to(directory) and not any(parent.iterdir()):
                    parent.rmdir()
        status = self.fetch_status()
        self._write_initial_files(status)
        return status.seal

    def stage_design(self) -> str:
        """The git tree that holds the trial's directory as `freeze` will commit it."""
        status = self.fetch_status()
        if status.stage != "sealed":
            raise SecdevError(f"The trial is {status.stage}, and can be frozen only once.")
        self._write_initial_files(status)
        design.parse_design(
            (self.directory / design.FILE).read_bytes(), f"{self.relative_path}/{design.FILE}"
        )
        git.run_git(self.root, "add", "--force", "--", self.relative_path)
        return git.run_git(self.root, "write-tree").decode().strip()

    def freeze_design(self) -> str:
        """Commit the staged directory alone, tag that commit, and have the daemon record it."""
        message = f"Freeze the predictions of {self.name}"
        git.run_git(
            self.root, "commit", "--allow-empty", "--only", "-m", message, "--", self.relative_path
        )
        commit = git.get_head_commit(self.root)
        arms = list(self.load_frozen_design(commit).arms)
        note = f"{message}\n\nCommitment: {self.load_file(SEAL)['commitment']}"
        git.run_git(self.root, "tag", "--force", "-m", note, self.tag, commit)
        send_request(models.FreezeRequest(self.name, commit, arms))
        return commit

    def _restore_corpus(self, truth: Message, *, is_spent: bool) -> None:
        files = {corpus.LISTING_FILE: truth["listing"]}
        if is_spent:
            files[corpus.SPENT_FILE] = (
                f"The trial {self.name} used these cases. Use them no more.\n"
            )
        for case, label in truth["labels"].items():
            origin = label["origin"]
            response = send_request(models.ReleaseCaseRequest(self.name, case))
            for name, text in response["files"].items():
                files[f"{origin}/{name}" if label["is_folder"] else origin] = text
        write_files(self.directory / "corpus", files)

    def open_seal(self, *, give_up: bool) -> None:
        revealed = send_request(models.OpenTrialRequest(self.name, give_up))
        arms = self.fetch_status().arms
        self.save_file(VERDICTS, {"arms": {arm: self.fetch_reviews(arm) for arm in arms}})
        self.save_file(LABELS, revealed)
        self._restore_corpus(revealed["truth"], is_spent=True)

    def abandon_and_restore(self) -> None:
        truth = send_request(models.AbandonTrialRequest(self.name))["truth"]
        self._restore_corpus(truth, is_spent=bool(self.fetch_status().commit))
