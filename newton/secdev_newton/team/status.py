"""The status of each deliverable, derived from its content hash; no verdict is stored.

The host runs this too, so project files are opened only through `safe_path`. The `why` texts are
values of `--json` output.
"""

import hashlib
import json
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError, StoredDataError
from secdev.common.text import format_count
from secdev_newton import markdown
from secdev_newton.paper import outline as outlines
from secdev_newton.team import config, coverage
from secdev_newton.team.config import Deliverable
from secdev_newton.team.state import (
    Criterion,
    Request,
    Review,
    Signature,
    Submission,
    load_approvals,
    load_state,
)
from secdev_newton.values.models import ValueBinding, load_bindings

MAX_FILES = 2000
MAX_HASHED_BYTES = 1024**3  # of all deliverables together
SHORT_HASH_LENGTH = 12
_MAX_TEXT_BYTES = 4 * 1024**2


class DeliverableState(StrEnum):
    BLOCKED = "shut"
    OPEN = "open"
    REOPENED = "reopened"
    TO_SCORE = "to score"
    TO_REVISE = "to revise"
    HALTED = "halted"
    TO_SIGN = "to sign"
    TO_APPROVE = "to approve"
    ACCEPTED = "accepted"


class DeliverableStatus(NamedTuple):
    state: DeliverableState
    why: str


class Team:
    """A snapshot of a project's team. Each file is read once.

    Without `check_data`, as on the host, a listing of bulk data is hashed but its files are not.
    """

    def __init__(self, root: Path, check_data: coverage.DataChecker | None = None) -> None:
        self.root = root
        self._check_data = check_data
        self.config = config.load_config(root)
        self.topic = config.load_topic(root)
        self.outline = outlines.load_outline(root, self.config.outline)
        self.deliverables = config.build_deliverables(self.config, self.outline)
        self.state = load_state(root)
        self.approvals = load_approvals(root)
        self._hashed_bytes = 0
        self.get_file_hash = cache(self._read_hash)
        self.get_hash = cache(lambda name: self.compute_hash(name, self.list_files(name)))
        self.get_status = cache(lambda name: DeliverableStatus(*self._compute_status(name)))

    def clear_cache(self) -> None:
        """Call after a change to `state`."""
        self.get_hash.cache_clear()
        self.get_status.cache_clear()

    def get_deliverable(self, name: str) -> Deliverable:
        if name not in self.deliverables:
            raise SecdevError(
                f"There is no deliverable {name!r}.", f"Use {', '.join(self.deliverables)}."
            )
        return self.deliverables[name]

    def list_submissions(self, name: str) -> list[Submission]:
        return [entry for entry in self.state.submissions if entry.deliverable == name]

    def list_reviews(self, name: str) -> list[Review]:
        return [review for review in self.state.reviews if review.deliverable == name]

    def list_open_requests(self, name: str) -> list[Request]:
        return [
            request
            for request in self.state.requests
            if request.deliverable == name and not request.closed_by
        ]

    def list_signatures(self, name: str) -> list[Signature]:
        return [entry for entry in self.state.signatures if entry.hash == self.get_hash(name)]

    def get_criteria(self, name: str, version: int = 0) -> dict[str, Criterion]:
        """Return the criteria for `name` in the rubric `version`; 0 selects the latest."""
        deliverable = self.get_deliverable(name)
        return {
            key: criterion
            for key, criterion in self.state.rubrics[version - 1].criteria.items()
            if not criterion.scope or deliverable.matches_any(criterion.scope)
        }

    def list_failed_criteria(self, review: Review) -> list[str]:
        criteria = self.get_criteria(review.deliverable, review.rubric_version)
        return [
            key
            for key, criterion in criteria.items()
            if review.scores.get(key, 0) < criterion.threshold
        ]

    def list_files(self, name: str) -> list[str]:
        """Return the deliverable's files, and those that its last submission referenced."""
        referenced_files = [
            file for last in self.list_submissions(name)[-1:] for file in last.files
        ]
        return list(dict.fromkeys(self.get_deliverable(name).phase_config.files + referenced_files))

    @cached_property
    def bindings(self) -> dict[str, ValueBinding]:
        with suppress(StoredDataError):  # the values then count as changed; the audit says why
            return load_bindings(self.root)
        return {}

    def _read_hash(self, file: str) -> str:
        """Return "" if `file` is missing, is not a regular file, or has a symlink in its path."""
        if value_name := coverage.parse_value_name(file):
            binding = self.bindings.get(value_name)
            return coverage.compute_value_hash(binding) if binding else ""
        with suppress(OSError, UnicodeError), safe_path.open_below(self.root, file) as descriptor:
            status, digest = os.fstat(descriptor), hashlib.sha256()
            total_bytes = self._hashed_bytes + status.st_size
            if stat.S_ISREG(status.st_mode) and total_bytes <= MAX_HASHED_BYTES:
                self._hashed_bytes = total_bytes
                for offset in range(0, status.st_size, 2**20):
                    digest.update(os.pread(descriptor, 2**20, offset))
                return digest.hexdigest()
        return ""

    def describe_changes(self, expected_hashes: dict[str, str]) -> str:
        """Name the files whose hashes no longer start with their `expected_hashes`."""
        names = [
            file
            for file, prefix in expected_hashes.items()
            if self.get_file_hash(file)[:SHORT_HASH_LENGTH] != prefix
        ]
        for file in filter(coverage.is_listing, expected_hashes):
            if self._check_data and file not in names:
                names += coverage.list_changed_data(self.root, file, self._check_data)
        return ", ".join(names[:3]) + " and more" * (len(names) > 3)

    def _get_dependency_fingerprint(
        self, deliverable: Deliverable, dependency: Deliverable
    ) -> object:
        """A section depends only on its own key sentences, and on their dependencies."""
        if not deliverable.section or dependency.phase_config.kind != "key-sentences":
            return self.get_hash(dependency.name)
        _, sentences = self._key_sentences.get(deliverable.section.name, (1, []))
        return [sentences, *map(self.get_hash, dependency.phase_config.after)]

    @cached_property
    def _key_sentences(self) -> dict[str, tuple[int, list[str]]]:
        try:
            content = safe_path.read_file(self.root, outlines.KEY_SENTENCES, _MAX_TEXT_BYTES)
        except OSError:
            return {}
        return outlines.parse_key_sentences(markdown.decode_text(content))

    def compute_hash(self, name: str, files: Sequence[str]) -> str:
        """Hash `files`, the deliverable's definition, the topic and the dependencies' hashes."""
        if len(files) > MAX_FILES:
            raise SecdevError(f"{name} covers over {MAX_FILES} files.", "Name summaries instead.")
        deliverable = self.get_deliverable(name)
        fields = msgspec.to_builtins(deliverable)
        after = [
            self._get_dependency_fingerprint(deliverable, self.deliverables[dependency])
            for dependency in deliverable.phase_config.after
        ]
        fields["terms"] |= {"by": [], "after": after}
        outline = (
            msgspec.to_builtins(self.outline)
            if deliverable.phase_config.kind == "key-sentences"
            else None
        )
        covered = [fields, outline, self.topic, {file: self.get_file_hash(file) for file in files}]
        return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()

    def check_hash(self, name: str, expected_hash: str) -> None:
        """A reviewer passes the hash of what it read, since the content may have changed since."""
        if len(expected_hash) < SHORT_HASH_LENGTH or not self.get_hash(name).startswith(
            expected_hash.lower()
        ):
            raise SecdevError(
                f"{expected_hash} is not the hash of {name} as it is now.",
                f"Read it again, and give the {SHORT_HASH_LENGTH} digits that are shown with it.",
            )

    def require_state(self, name: str, action: str, *states: DeliverableState) -> None:
        state, why = self.get_status(name)
        if state not in states:
            raise SecdevError(f"{name} cannot be {action}: its state is `{state}`.", why)

    def require_workable(self, name: str, action: str) -> None:
        workable_states = set(DeliverableState) - {
            DeliverableState.BLOCKED,
            DeliverableState.HALTED,
        }
        self.require_state(name, action, *workable_states)

    def _compute_status(self, name: str) -> tuple[DeliverableState, str]:
        deliverable, submissions = self.get_deliverable(name), self.list_submissions(name)
        if not self.topic:
            return (
                DeliverableState.BLOCKED,
                "It needs a topic. On the host: secdev plan edit handoff",
            )
        has_changed = bool(submissions) and submissions[-1].hash != self.get_hash(name)
        if pending_dependencies := [
            dependency
            for dependency in deliverable.phase_config.after
            if self.get_status(dependency).state != DeliverableState.ACCEPTED
        ]:
            suffix = ", and then needs review again" * has_changed
            return (
                DeliverableState.BLOCKED,
                f"It waits for {', '.join(pending_dependencies)} to be accepted{suffix}.",
            )
        if reason := self._get_halt_reason(name):
            return DeliverableState.HALTED, f"{reason} The user may: secdev approve {name} --retry"
        next_step = f"{' or '.join(deliverable.phase_config.by)} is to submit it"
        if not submissions or submissions[-1].withdrawn:
            return DeliverableState.OPEN, f"{next_step}."
        if (changed_files := self.describe_changes(submissions[-1].files)) or has_changed:
            changed_files = changed_files or "What it rests on"
            return DeliverableState.REOPENED, f"{changed_files} changed; {next_step} again."
        review = next(reversed(self.list_reviews(name)), None)
        failures = self._describe_failures(review) if review else ""
        if (
            review is None
            or review.hash != self.get_hash(name)
            or self._get_requirements(name, review.rubric_version) != self._get_requirements(name)
            or (failures and review.submission_count < len(submissions))
        ):
            return DeliverableState.TO_SCORE, "It has passed its gate; the lead is to review it."
        if failures:
            return DeliverableState.TO_REVISE, f"{failures}; {next_step} again."
        request_ids = ", ".join(request.id for request in self.list_open_requests(name))
        if request_ids or not self.list_signatures(name):
            critics = " or ".join(self.config.list_critics(*deliverable.phase_config.by))
            action = f"close {request_ids} if met, and " * bool(request_ids) + "sign it off"
            return DeliverableState.TO_SIGN, f"It meets the rubric; {critics} is to {action}."
        approved = any(approval.hash == self.get_hash(name) for approval in self.approvals)
        if deliverable.matches_any(self.config.sign_off) and not approved:
            return DeliverableState.TO_APPROVE, f"It awaits the user: secdev approve {name}"
        signer = self.list_signatures(name)[-1].by + " and the user" * approved
        return DeliverableState.ACCEPTED, f"Signed off by {signer}."

    def _get_requirements(self, name: str, version: int = 0) -> dict[str, tuple[str, int]]:
        return {
            key: (criterion.text, criterion.threshold)
            for key, criterion in self.get_criteria(name, version).items()
        }

    def _describe_failures(self, review: Review) -> str:
        """A critic's request from an earlier round is omitted: that critic rechecks it."""
        failed_criteria = self.list_failed_criteria(review)
        requests = [
            request
            for request in self.list_open_requests(review.deliverable)
            if request.round >= review.round or self.config.get_role(request.by) == config.LEAD
        ]
        failures = [f"Below threshold: {', '.join(failed_criteria)}"] * bool(failed_criteria)
        failures += [f"Open: {', '.join(request.id for request in requests)}"] * bool(requests)
        return ". ".join(failures)

    def _get_halt_reason(self, name: str) -> str:
        """Return why the review loop halted, or "". A sign-off or `--retry` starts a new loop."""
        reviews = self.list_reviews(name)
        signed_hashes = {signature.hash for signature in self.state.signatures}
        passed_rounds = [
            review.round
            for review in reviews
            if review.hash in signed_hashes and not self.list_failed_criteria(review)
        ]
        retry_rounds = [
            approval.after_round for approval in self.approvals if approval.deliverable == name
        ]
        start = max([0, *retry_rounds, *passed_rounds])
        loop = [review for review in reviews if review.round > start]
        if not loop or not self._describe_failures(loop[-1]):
            return ""
        if len(loop) >= self.config.max_rounds:
            return f"It has had its {self.config.max_rounds} rounds."
        means = [fmean(review.scores.values()) for review in loop]
        flat_rounds = self.config.flat_rounds
        if len(means) > flat_rounds and max(means[-flat_rounds:]) <= max(means[:-flat_rounds]):
            return f"Its scores have not risen in {format_count(flat_rounds, 'round')}."
        return ""
