"""Recording a Mathematica run: in the enclosing `research-run`, or else in an entry of its own."""

import os
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from secdev.common.rpc import Message
from secdev.common.text import escape_controls
from secdev.guest.command import get_project_root
from secdev.guest.snapshots import request_snapshot
from secdev_einstein.guest.mathematica.transfer import RunTransfer
from secdev_einstein.guest.transfer import provenance
from secdev_einstein.guest.transfer.file_list import format_file_list
from secdev_newton.provenance.guest.enclosing_run import DeclareRemoteWork, EnclosingRun
from secdev_newton.provenance.guest.manifest_store import store_manifest
from secdev_newton.provenance.guest.trace import replace_invalid_bytes
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import fields, files, log


def describe_work(transfer: RunTransfer, outcome: Message, script_path: str) -> DeclareRemoteWork:
    """Call before the outputs are placed, since they may replace inputs. It lacks those outputs."""
    bundle, gaps = transfer.bundle, list[str]()
    sent_digests = provenance.get_sent_digests(bundle)
    if "used" in outcome:
        used_names = {*outcome["used"], script_path and bundle.get_name(script_path)}
    else:
        used_names = {*sent_digests, *bundle.results}
        gaps.append("the files that the kernel opened are unknown, so its inputs are all sent")
    remote_digests = outcome.get("digests", {})
    remote_inputs = {
        name: remote_digests.get(result.remote_path, "")
        for name, result in bundle.results.items()
        if name in used_names
    }
    inputs = {name: digest for name, digest in sent_digests.items() if name in used_names}
    inputs = provenance.select_recordable(inputs | remote_inputs, gaps)
    remote_outputs = {
        name: remote_digests.get(f"{transfer.producer.directory}/{name}", "")
        for name in outcome.get("left", {})
    }
    outputs = provenance.select_recordable(remote_outputs, gaps)
    remote_paths = sorted({*outputs, *remote_inputs.keys() & inputs.keys()})
    return DeclareRemoteWork(True, inputs, outputs, remote_paths, gaps)


def record_run(
    transfer: RunTransfer,
    work: DeclareRemoteWork,
    enclosing_run: EnclosingRun | None,
    *,
    stdin_script: bytes | None,
    exit_status: int,
) -> None:
    """A calculation that only prints gets no entry."""
    root = get_project_root()
    if transfer.bundle.root != root:
        work = DeclareRemoteWork(True, gaps=["Mathematica ran outside the project"])
    elif fetched_digests := provenance.get_fetched_digests(root, transfer.placed_results):
        work.outputs |= provenance.select_recordable(fetched_digests, work.gaps)
        request_snapshot("fetch", written_paths=[root / name for name in fetched_digests])
    if enclosing_run:
        enclosing_run.send_request(work)
    elif work.outputs and os.access(root / files.LOG, os.W_OK):
        argv = [Path(sys.argv[0]).name, *sys.argv[1:]]
        if stdin_script is not None:
            argv = ["bash", "-c", 'printf %s "$0" | "$@"', stdin_script.decode(), *argv]
        _add_entry(root, transfer, work, list(map(replace_invalid_bytes, argv)), exit_status)


def _add_entry(
    root: Path,
    transfer: RunTransfer,
    work: DeclareRemoteWork,
    argv: Sequence[str],
    exit_status: int,
) -> None:
    entry_id, title = log.generate_entry_id(), transfer.producer.label
    directory = replace_invalid_bytes(transfer.bundle.working_directory)
    manifest = RunManifest(
        id=entry_id,
        kind="mathematica",
        title=title,
        argv=list(argv),
        directory=directory,
        root=replace_invalid_bytes(str(root)),
        image=os.environ.get("SECDEV_IMAGE", "unknown"),
        started=transfer.producer.submitted,
        ended=time.time(),
        exit_status=exit_status,
        inputs=work.inputs,
        outputs=work.outputs,
        remote_paths=work.remote_paths,
        incomplete_reason="; ".join(work.gaps),
    )
    prefix = "" if directory == "." else f"cd {shlex.quote(directory)} && "
    list_path = f"{files.RUNS}/{entry_id}.files"
    entry = log.compose(
        title,
        goal=title,
        method="as under Command, on the math host",
        outcome=f"failed with exit status {exit_status}" if exit_status else "succeeded",
        next_step="find the cause" if exit_status else "none",
        entry_id=entry_id,
        extra=[
            ("Command", fields.clip_text(escape_controls(prefix + shlex.join(argv)), 4000)),
            ("Files", format_file_list(sorted(work.outputs), root, list_path)),
            ("Provenance", store_manifest(root, manifest)),
        ],
    )
    log.append(root, entry)
