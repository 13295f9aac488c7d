"""What the replays have shown. Only the host writes this record; the sandbox mounts it read-only.

The record has the latest replay of each run. A file's status follows from the runs behind it, so
a failed replay of any of them withdraws it.
"""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from secdev.common.storage import load_struct, save_struct
from secdev.common.text import abbreviate_list
from secdev.protocol import layout
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.models import Tolerance
from secdev_newton.provenance.replay_paths import RECORD_DIRECTORY

RECORD_FILE_NAME = "reproductions.json"

type Verdict = Literal["identical", "equivalent", "different", "not replayed"]
# `inconclusive`: nothing differs, but the replay is no evidence, for the `reasons` given.
type Status = Literal["reproduced", "inconclusive", "failed"]


class ReplayedOutput(msgspec.Struct, frozen=True, omit_defaults=True):
    digest: str  # of the recorded version
    verdict: Verdict
    detail: str = ""  # the difference, or why the run was not replayed
    inconclusive_reason: str = ""  # why an agreement is no evidence
    has_differed: bool = False  # in its content, in this replay or an earlier one


class ReplayedRun(msgspec.Struct, frozen=True, kw_only=True):
    checksum: str  # of the manifest
    time: float
    tolerance: Tolerance
    outputs: dict[str, ReplayedOutput]
    dependencies: dict[str, list[str]] = {}  # its inputs that a run wrote, by that run's id
    user_inputs: list[str] = []
    agent_inputs: list[str] = []
    unattributed_inputs: list[str] = []
    notes: list[str] = []

    @property
    def status(self) -> Status:
        """Of this run's own outputs, whatever became of the runs behind it."""
        outputs = self.outputs.values()
        if any(output.verdict == "different" for output in outputs):
            return "failed"
        is_open = any(
            output.inconclusive_reason or output.verdict == "not replayed" for output in outputs
        )
        return "inconclusive" if is_open else "reproduced"


class ReplayRecord(msgspec.Struct):
    runs: dict[str, ReplayedRun] = {}


class Reproduction(msgspec.Struct, frozen=True, kw_only=True):
    """The status of one file version. Every text in it is untrusted, so escape it for display."""

    status: Status
    time: float  # of the latest replay in the chain
    tolerance: Tolerance | None  # the widest that was needed; None if every byte agreed
    run_ids: list[str]
    user_inputs: list[str]
    agent_inputs: list[str]  # written by the agent with no run: code, but also typed-in data
    unattributed_inputs: list[str]  # the snapshots do not show who wrote them
    unreplayed_steps: dict[str, str]  # the reason by run id; their outputs served as inputs
    reasons: list[str]  # if `failed`, the differences; if `inconclusive`, why
    notes: list[str]  # such as a replay in another image

    def format_summary(self) -> str:
        if self.status != "reproduced":
            return f"replay {self.status}: {self.reasons[0]}"
        if not self.tolerance:
            return "reproduced byte for byte"
        relative, absolute = self.tolerance.relative, self.tolerance.absolute
        return f"reproduced within tolerance (relative {relative:g}, absolute {absolute:g})"

    def list_details(self) -> list[str]:
        """The lines that belong under the summary."""
        inputs = {
            "the user's inputs": self.user_inputs,
            "written by the agent with no run": self.agent_inputs,
            "inputs of unknown origin": self.unattributed_inputs,
        }
        return [
            *self.reasons[1:],
            *(f"{label}: {abbreviate_list(paths)}" for label, paths in inputs.items() if paths),
            *(f"not replayed: run {key}, {value}" for key, value in self.unreplayed_steps.items()),
            *self.notes,
        ]


class Reproductions:
    def __init__(self, record: ReplayRecord) -> None:
        self.runs = record.runs

    @cached_property
    def _producer_ids(self) -> dict[FileVersion, str]:
        """Where several replayed runs wrote a version, the latest replay counts."""
        return {
            FileVersion(path, output.digest): run_id
            for run_id, run in sorted(self.runs.items(), key=lambda item: item[1].time)
            for path, output in run.outputs.items()
        }

    def find_reproduction(
        self, version: FileVersion, checksums: Mapping[str, str]
    ) -> Reproduction | None:
        """None if `version` was never replayed, or a manifest in its chain has changed since.

        `checksums` are those of `load_manifests`. The result describes the recorded inputs, so
        for a stale `version` show that it is stale instead.
        """
        run_id = self._producer_ids.get(version)
        return self.evaluate_output(run_id, version.path, checksums) if run_id else None

    def evaluate_output(
        self, run_id: str, path: str, checksums: Mapping[str, str]
    ) -> Reproduction | None:
        """Like `find_reproduction`, for the output `path` of one run."""
        runs: dict[str, ReplayedRun] = {}
        outputs: list[tuple[str, str, ReplayedOutput]] = []
        for step_id, output_path in self._walk_chain(run_id, path):
            run = self.runs.get(step_id)
            if not run or checksums.get(step_id) != run.checksum or output_path not in run.outputs:
                return None
            runs[step_id] = run
            outputs.append((step_id, output_path, run.outputs[output_path]))
        final_output = outputs[0][2]
        outputs.reverse()  # causes before their effects
        differences = [
            f"{name}: {output.detail}"
            for _, name, output in outputs
            if output.verdict == "different"
        ]
        inconclusive_reasons = [
            f"{name}: {item.inconclusive_reason}"
            for _, name, item in outputs
            if item.inconclusive_reason
        ]
        if final_output.verdict == "not replayed":
            inconclusive_reasons.insert(0, f"run {run_id} was not replayed, {final_output.detail}")
        tolerances = [
            runs[key].tolerance for key, _, item in outputs if item.verdict == "equivalent"
        ]
        return Reproduction(
            status="failed"
            if differences
            else "inconclusive"
            if inconclusive_reasons
            else "reproduced",
            time=max(run.time for run in runs.values()),
            tolerance=_combine_tolerances(tolerances),
            run_ids=list(reversed(runs)),
            user_inputs=_merge_lists(runs, "user_inputs"),
            agent_inputs=_merge_lists(runs, "agent_inputs"),
            unattributed_inputs=_merge_lists(runs, "unattributed_inputs"),
            unreplayed_steps={
                key: output.detail
                for key, _, output in outputs[:-1]
                if output.verdict == "not replayed"
            },
            reasons=differences or inconclusive_reasons,
            notes=_merge_lists(runs, "notes"),
        )

    def _walk_chain(self, run_id: str, path: str) -> Iterator[tuple[str, str]]:
        """Yield `(run_id, path)`, then each output that it depends on."""
        yield run_id, path
        pending_ids, visited_ids = [run_id], {run_id}
        visited_outputs: set[tuple[str, str]] = set()
        while pending_ids:
            for producer_id, paths in self.runs[pending_ids.pop(0)].dependencies.items():
                for output in ((producer_id, input_path) for input_path in paths):
                    if output not in visited_outputs:
                        visited_outputs.add(output)
                        yield output
                if producer_id not in visited_ids and producer_id in self.runs:
                    visited_ids.add(producer_id)
                    pending_ids.append(producer_id)


def _combine_tolerances(tolerances: list[Tolerance]) -> Tolerance | None:
    if not tolerances:
        return None
    return Tolerance(
        max(tolerance.relative for tolerance in tolerances),
        max(tolerance.absolute for tolerance in tolerances),
    )


def _merge_lists(runs: Mapping[str, ReplayedRun], field_name: str) -> list[str]:
    return sorted({item for run in runs.values() for item in getattr(run, field_name)})


def load_record(directory: Path) -> ReplayRecord:
    return load_struct(directory / RECORD_FILE_NAME, ReplayRecord) or ReplayRecord()


def save_record(directory: Path, record: ReplayRecord) -> None:
    save_struct(directory / RECORD_FILE_NAME, record)


def load_reproductions(root: Path) -> Reproductions:
    """For guest code. Empty outside a sandbox, and for a copy of the project."""
    is_sandbox_project = os.environ.get(layout.PROJECT_VARIABLE) == str(root)
    return Reproductions(load_record(RECORD_DIRECTORY) if is_sandbox_project else ReplayRecord())
