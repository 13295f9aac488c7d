"""The check that a clone of the project has the claims' evidence, and can reproduce it."""

import os
import shlex
from collections.abc import Iterator
from pathlib import PurePath

from secdev.common.text import abbreviate_list
from secdev_newton import git
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.provenance.claims import get_listing_path
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.workspace import list_host_filtered_files
from secdev_newton.provenance.models import MANIFEST_DIRECTORY
from secdev_newton.provenance.packages import get_lock_path
from secdev_newton.record.files import LOG

_MAX_NAMED_COUNT = 5


def _list_committed_paths(context: AuditContext) -> tuple[set[str], set[str]]:
    """Return the paths in HEAD, and those among them that have changed since."""
    if not git.get_head_commit(context.root):
        return set(), set()
    committed_paths, changed_paths = (
        set(git.list_paths(git.run_git(context.root, *arguments, "--name-only", "-z", "HEAD")))
        for arguments in (("ls-tree", "-r"), ("diff", "--no-renames", "--relative"))
    )
    return committed_paths, changed_paths - set(list_host_filtered_files(context.root))


def _list_ignored_paths(context: AuditContext, paths: set[str]) -> set[str]:
    stdin = os.fsencode("".join(f"./{path}\0" for path in paths if "\0" not in path))
    # Git fails on a path in a submodule or beyond a symlink.
    arguments = ("check-ignore", "--stdin", "-z")
    output = git.run_git(context.root, *arguments, stdin=stdin, accept=(0, 1, 128))
    return {path.removeprefix("./") for path in git.list_paths(output)}


def _collect_required_paths(context: AuditContext) -> tuple[set[str], set[str]]:
    """Return the files that a replay cannot recreate, and the evidence that it can."""
    results = context.results
    claims = [claim for claim in results.claims if not claim.is_withdrawn]
    evidence = {version for claim in claims for version in results.list_versions(claim)}
    chain = results.graph.list_chain(evidence)
    required_paths = {
        get_listing_path(pin.digest)
        for claim in claims
        for pin in claim.pins
        if pin.path.endswith("/")
    }
    for run in chain:
        required_paths.add(f"{MANIFEST_DIRECTORY}/{run.id}.json")
        if run.packages:
            required_paths.add(get_lock_path(run.packages))
    uses = [(FileVersion(*item), run) for run in chain for item in run.inputs.items()]
    for version, consumer in (*uses, *((version, None) for version in evidence)):
        producer = results.graph.find_producer(version, consumer)
        if not producer or producer.kind != "local":
            required_paths.add(version.path)
    return required_paths, {version.path for version in evidence} - required_paths


def _format_paths(paths: list[str]) -> str:
    return shlex.join(paths[:_MAX_NAMED_COUNT]) + " ..." * (len(paths) > _MAX_NAMED_COUNT)


def check_clone(context: AuditContext) -> Iterator[Finding]:
    """Yield one warning for each cause, since bulk data is ignored by design."""
    required_paths, recreatable_paths = _collect_required_paths(context)
    # The check of the claims reports a file that is missing here too.
    paths = {path for path in required_paths | recreatable_paths if (context.root / path).is_file()}
    if not paths:
        return
    external_paths = set(filter(os.path.isabs, paths))
    committed_paths, changed_paths = _list_committed_paths(context)
    absent_paths = {
        path
        for path in paths - external_paths
        if path not in committed_paths
        and committed_paths.isdisjoint(map(str, PurePath(path).parents))  # of a submodule
    }
    ignored_paths = _list_ignored_paths(context, absent_paths)
    export_hint = "To share them, have the user run: secdev export DIRECTORY"
    for selected_paths, cause, hint in (
        (
            (absent_paths - ignored_paths) | (paths & changed_paths),
            "These files behind claims are not committed, so a clone lacks them",
            "Run: git add -- {} && git commit",
        ),
        (
            ignored_paths & required_paths,
            "Git ignores these files behind claims, and no replay recreates them",
            f"If they are small: git add --force -- {{}}. {export_hint}",
        ),
        (
            ignored_paths & recreatable_paths,
            "Git ignores this evidence, so a clone lacks it until its runs are repeated",
            "If it is small: git add --force -- {}. Or cite a summary in CSV or JSON.",
        ),
        (
            external_paths & required_paths,
            "These files behind claims lie outside the project, so a clone lacks them",
            f"{export_hint} --mounts include",
        ),
    ):
        if names := sorted(selected_paths):
            message = f"{cause}: {abbreviate_list(names, _MAX_NAMED_COUNT)}."
            yield Finding(LOG, 1, message, hint.format(_format_paths(names)), "warning")
