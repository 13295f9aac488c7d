"""From the arguments of a replay to the file versions that it is about."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev_newton.provenance.claims import RecordedClaim
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.catalog import Catalog
from secdev_newton.provenance.host.recorded_files import RecordedFiles
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.paper_results import list_paper_results


class Target(NamedTuple):
    path: str
    digest: str | None  # None if the file is missing
    run: RunManifest | None  # that wrote this version


class TargetSelector:
    def __init__(self, root: Path, catalog: Catalog, files: RecordedFiles) -> None:
        self._root, self._catalog, self._files = root, catalog, files
        self._graph = catalog.graph

    def select_targets(self, arguments: Sequence[str], directory: str) -> list[Target]:
        """Relative paths count from `directory`. By default: all claims, and the paper."""
        if arguments:
            targets = [
                item for text in arguments for item in self._resolve_argument(text, directory)
            ]
        else:
            claims = (claim for claim in self._catalog.claims if not claim.is_withdrawn)
            targets = [*self.select_evidence(claims)] + [
                self._create_target(result.path, result.digest)
                for result in list_paper_results(self._root, self._graph)
            ]
        return list({target[:2]: target for target in targets}.values())

    def select_evidence(self, claims: Iterable[RecordedClaim]) -> Iterator[Target]:
        for claim in claims:
            if not (versions := self._catalog.list_versions(claim)):  # a listing is unreadable
                yield from (Target(pin.path, None, None) for pin in claim.pins)
            for version in versions:
                yield self._create_target(*version)

    def _create_target(self, path: str, digest: str | None = None) -> Target:
        digest = digest or self._files.find_present_digest(path)
        run = self._graph.find_producer(FileVersion(path, digest)) if digest else None
        return Target(path, digest, run)

    def _resolve_argument(self, text: str, directory: str) -> list[Target]:
        claims = [claim for claim in self._catalog.claims if claim.entry_id == text]
        if targets := list(self.select_evidence(claims)):
            return targets
        if run := self._graph.runs.get(text):
            return [Target(path, run.outputs[path], run) for path in _list_results(run)]
        if self._catalog.log.find(text):
            raise SecdevError(
                f"Entry {text} has no pinned evidence and no manifest.", exit_status=2
            )
        absolute_path = Path(os.path.normpath(os.path.join(self._root, directory, text)))
        is_in_project = absolute_path.is_relative_to(self._root)
        path = str(absolute_path.relative_to(self._root) if is_in_project else absolute_path)
        if self._graph.list_writers(path) or self._files.find_present_digest(path):
            return [self._create_target(path)]
        prefix = "" if path == "." else f"{path}/"
        paths = {name for run in self._graph.runs.values() for name in _list_results(run)}
        targets = [self._create_target(name) for name in sorted(paths) if name.startswith(prefix)]
        if targets := [target for target in targets if target.digest]:
            return targets
        raise SecdevError(
            f"{text!r:.200} is not a file, a directory with results, or the id of a claim or run.",
            "`research-status` lists the claims.",
            exit_status=2,
        )


def _list_results(run: RunManifest) -> list[str]:
    """The outputs without the log, unless that is the only one."""
    return [path for path in run.outputs if path != run.log_path] or list(run.outputs)
