"""Pinning a new claim's evidence, and deciding whether it supports the grade `verified`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev.common.text import abbreviate_list
from secdev_newton.provenance import claims
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import fields, files, pointers
from secdev_newton.record.entry import Claim

MAX_DIRECTORY_FILES = 100_000
DERIVATION_SUFFIXES = (".tex", ".md", ".typ", ".lean", ".v", ".thy", ".agda")
# These change as a matter of course, so a pin would be stale at once.
_RECORD_FILES = (files.LOG, files.TASKS, files.PROBLEMS, files.LITERATURE, files.REFERENCES)
_MAX_PARSED_BYTES = 16 * 1024**2
_LOWER_GRADE_HINT = "or lower the grade."


class _UnsupportedError(SecdevError):
    """The evidence can be pinned, but does not support `verified`."""


def build_evidence_fields(results: ProjectResults, claim: Claim) -> list[tuple[str, str]]:
    """Return the Support and Sha256 fields of `claim`, whose evidence exists."""
    evidence = _Evidence(results)
    for name in claim.evidence:
        evidence.add_item(name)
    try:
        support_fields = [(claims.SUPPORT_FIELD, evidence.describe_support())]
    except _UnsupportedError:
        if claim.grade == "verified":
            raise
        support_fields = []
    for path, content in evidence.listings.items():
        create_directory((results.root / path).parent)
        write_atomically(results.root / path, content, mode=0o666)
    return support_fields + [(claims.PIN_FIELD, f"{p.digest} {p.path}") for p in evidence.pins]


def get_real_path(root: Path, path: str) -> str:
    """Return `path` as a manifest names it."""
    real_root, real_path = root.resolve(), Path(os.path.realpath(root / path))
    return str(real_path.relative_to(real_root) if real_root in real_path.parents else real_path)


def _list_directory(directory: Path) -> Iterator[str]:
    for parent, directory_names, file_names in directory.walk():
        directory_names[:] = [n for n in directory_names if n[0] != "." and n != "__pycache__"]
        for path in (parent / name for name in file_names if name[0] != "."):
            if not path.is_symlink():
                yield str(path.relative_to(directory))


class _Evidence:
    def __init__(self, results: ProjectResults) -> None:
        self.pins: dict[FileVersion, None] = {}
        self.listings: dict[str, bytes] = {}  # content by path
        self._results = results
        self._root = results.root
        self._paths: list[str] = []
        self._rejections: list[_UnsupportedError] = []
        self._test_runs: list[RunManifest] = []

    def add_item(self, name: str) -> None:
        path, location = (
            (name, "") if os.path.exists(self._root / name) else pointers.split_location(name)
        )
        path = get_real_path(self._root, path)
        if fields.clean_text(path) != path or "\n" in path:
            raise SecdevError(
                f"The evidence {path!r} has a control character or outer space in its name.",
                "Rename it.",
            )
        if path in _RECORD_FILES:
            self._reject_item(f"{path} is part of the record, and no evidence.", "Name a result,")
        elif (self._root / path).is_dir():
            self._add_directory(path)
        else:
            self._add_file(path)
            self._add_location(path, location)

    def _reject_item(self, message: str, hint: str) -> None:
        self._rejections.append(_UnsupportedError(message, f"{hint} {_LOWER_GRADE_HINT}"))

    def _is_empty(self, path: str) -> bool:
        with (self._root / path).open("rb") as file:
            return not file.read(4096).strip() and not file.read(1)

    def _add_file(self, path: str) -> None:
        if not (digest := self._results.files.get_digest(path)):
            raise SecdevError(f"The evidence {path} is no readable, regular file.", "Name one.")
        self.pins[self._get_version(path, digest)] = None
        self._paths.append(path)
        if self._is_empty(path):
            self._reject_item(f"The evidence {path} is empty.", "Name a file with the result,")

    def _get_version(self, path: str, digest: str) -> FileVersion:
        return self._results.checker.get_current_version(path) or FileVersion(path, digest)

    def _add_directory(self, directory: str) -> None:
        paths = {}
        for name in _list_directory(self._root / directory):
            paths[name] = f"{directory}/{name}"
            if len(paths) > MAX_DIRECTORY_FILES:
                raise SecdevError(
                    f"The evidence {directory} has more than {MAX_DIRECTORY_FILES:,} files.",
                    "Name a file that summarizes them.",
                )
        self._results.files.prefetch_digests(paths.values())
        digests = {
            name: self._get_version(path, digest).digest
            for name, path in paths.items()
            if (digest := self._results.files.get_digest(path))
        }
        if all(self._is_empty(paths[name]) for name in digests):
            message = f"The evidence {directory} is empty, or has only empty files."
            self._reject_item(message, "Name a file with the result,")
        if digests:
            digest, content = claims.encode_listing(digests)
            self.listings[claims.get_listing_path(digest)] = content
            self.pins[FileVersion(f"{directory}/", digest)] = None
            self._paths += (paths[name] for name in digests)

    def _add_location(self, path: str, location: str) -> None:
        if not location or (self._root / path).stat().st_size > _MAX_PARSED_BYTES:
            return
        content = (self._root / path).read_bytes()
        if location.startswith("::"):
            name = location.partition("[")[0].rpartition("::")[2]
            if not name or not re.search(rb"\b%b\b" % re.escape(os.fsencode(name)), content):
                raise SecdevError(f"{path} has no test {name!r}.", "Correct the evidence.")
            self._add_test_run(path, location)
        elif match := re.fullmatch(r":(\d{1,9})(?:-\d+)?", location):
            line_count = len(content.splitlines())
            if not 1 <= int(match[1]) <= line_count:
                raise SecdevError(
                    f"{path} has no line {match[1]}; it has {line_count:,}.",
                    "Correct the evidence.",
                )

    def _add_test_run(self, path: str, selector: str) -> None:
        """Pin the log of the test's latest run, which connects the claim to the tested code."""
        digests = set(self._results.files.iterate_digests(path))
        for run in reversed(self._results.graph.runs.values()):
            if (
                run.inputs.get(path) in digests
                and run.log_path in run.outputs
                and run.id not in self._results.checker.withdrawn_run_ids
                and _selects_test(run, os.path.basename(path), selector)
            ):
                self.pins[FileVersion(run.log_path, run.outputs[run.log_path])] = None
                self._test_runs.append(run)
                return
        message = f"No recorded run has executed {path}{selector} as it is now."
        self._reject_item(message, "Run the test with `research-run`,")

    def describe_support(self) -> str:
        """Return `run ID…` or `derivation`. Raises `_UnsupportedError` if there is neither."""
        results = self._results
        producers = {path: results.find_producer(path) for path in self._paths}
        runs = {run.log_path: run for run in self._test_runs}
        runs |= {path: run for path, run in producers.items() if run}
        for path, run in runs.items():
            if run.exit_status:
                raise _UnsupportedError(
                    f"The evidence {path} comes from run {run.id}, which failed with exit status "
                    f"{run.exit_status}.",
                    f"Fix the cause and run it again, {_LOWER_GRADE_HINT}",
                )
        if self._rejections:
            raise self._rejections[0]
        versions = [FileVersion(path, run.outputs[path]) for path, run in runs.items()]
        handwritten_paths = [path for path, run in producers.items() if not run]
        checker = results.checker
        for cause in (
            *map(checker.check_version, versions),
            *map(checker.check_path, handwritten_paths),
        ):
            if cause and cause.state != "unknown":
                raise _UnsupportedError(
                    f"The evidence is {cause.state}: {cause.describe()}.",
                    f"Make it again, as with `research-rerun`, {_LOWER_GRADE_HINT}",
                )
        input_paths = {path for run in results.graph.list_chain(versions) for path in run.inputs}
        for path in handwritten_paths:
            if path not in input_paths and not path.lower().endswith(DERIVATION_SUFFIXES):
                raise _UnsupportedError(
                    f"No recorded run wrote {path}, so it does not support a verified claim.",
                    "Make it with `research-run TITLE -- CMD`, or name a run's log or a "
                    f"derivation ({', '.join(DERIVATION_SUFFIXES)}), {_LOWER_GRADE_HINT}",
                )
        if not self._paths:
            raise _UnsupportedError("The claim has no evidence.")
        run_ids = list(dict.fromkeys(run.id for run in runs.values()))
        return f"run {abbreviate_list(run_ids)}" if run_ids else "derivation"


def _selects_test(run: RunManifest, file_name: str, selector: str) -> bool:
    """False if the command names only other tests of the file."""
    selectors = re.findall(rf"{re.escape(file_name)}(::[^\s'\";]+)", " ".join(run.argv))
    return not selectors or any(
        selector == other or selector.startswith((f"{other}::", f"{other}[")) for other in selectors
    )
