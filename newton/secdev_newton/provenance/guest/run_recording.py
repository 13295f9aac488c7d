"""Records the provenance of one `research-run`."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec

from secdev.guest.file_digests import compute_file_digests
from secdev_newton.provenance.guest import workspace
from secdev_newton.provenance.guest.inherited_files import InheritedFiles
from secdev_newton.provenance.guest.input_globs import drop_named_globs
from secdev_newton.provenance.guest.manifest_store import store_manifest, store_package_lock
from secdev_newton.provenance.guest.trace import Trace, is_utf8, replace_invalid_bytes
from secdev_newton.provenance.guest.tracer import TracingUnavailableError, create_tracer
from secdev_newton.provenance.guest.variables import mask_secret_arguments, select_variables
from secdev_newton.provenance.models import RunManifest, Tolerance


def compute_named_digests(root: Path, names: Iterable[str]) -> dict[str, str]:
    """Return a manifest's `inputs` or `outputs`, without what is no regular file."""
    names = sorted(filter(is_utf8, names))
    digests = compute_file_digests(root / name for name in names)
    return {name: digest for name in names if (digest := digests[root / name])}


class RunRecording:
    def __init__(self, root: Path, argv: list[str]) -> None:
        self._root, self._argv, self._directory = root, argv, Path.cwd()
        self.tracer = create_tracer(root)

    def start_tracing(self, clock_ns: int) -> None:
        """`clock_ns` is the present time by the project's file system."""
        self._started_ns, self._started = clock_ns, time.time()
        self._inherited_files = InheritedFiles()
        self.tracer.start_tracing(self._inherited_files.open_files)

    def finish_trace(self) -> Trace:
        self._ended = time.time()
        has_read_stream = self._inherited_files.has_read_stream()
        try:
            trace = self.tracer.finish_trace()
        except TracingUnavailableError as error:
            trace = self._estimate_trace(str(error))
        read_names = [*trace.inputs, *trace.symlinks]
        trace.input_globs = drop_named_globs(trace.input_globs, read_names, self._argv)
        if has_read_stream:
            trace.gaps.append("it read from a pipe, a here-document or the terminal")
        return trace

    def _estimate_trace(self, reason: str) -> Trace:
        outputs = compute_named_digests(
            self._root, workspace.list_changed_files(self._root, self._started_ns)
        )
        named_files = set(workspace.list_named_files(self._root, self._argv)) - outputs.keys()
        gap = (
            f"tracing is unavailable ({reason}), so the inputs are the files that the command "
            "names, and the outputs are all project files that changed meanwhile"
        )
        return Trace(
            inputs=compute_named_digests(self._root, named_files), outputs=outputs, gaps=[gap]
        )

    def save_manifest(
        self,
        trace: Trace,
        *,
        run_id: str,
        title: str,
        exit_status: int,
        tolerance: Tolerance,
        log_path: str,
    ) -> str:
        """Return the manifest's checksum. Adds to `trace.gaps`."""
        root, real_root = self._root, self._root.resolve()
        used_paths = {str(real_root / name) for name in (*trace.inputs, *trace.outputs)}
        used_paths.update(trace.undeclared_inputs)
        directory = self._directory
        argv = mask_secret_arguments(self._argv, os.environ)
        argv = self._inherited_files.wrap_argv(argv, used_paths, directory)
        if directory.is_relative_to(real_root):
            directory = directory.relative_to(real_root)
        if not all(map(is_utf8, (*argv, str(directory)))):
            trace.gaps.append("an argument or the working directory is not UTF-8")
        environment, withheld_variables = select_variables(os.environ)
        file_fields = msgspec.structs.asdict(trace)
        del file_fields["environments"], file_fields["gaps"]
        if is_mathematica := file_fields.pop("has_mathematica_run"):
            # As for a job, the command must record its own run.
            bounds = f"{tolerance.relative!r},{tolerance.absolute!r}"
            title_word = f" {title}" if title.startswith("-") else title
            argv = ["research-run", title_word, f"--tolerance={bounds}", "--", *argv]
        file_fields["outputs"] = trace.outputs | compute_named_digests(root, [log_path])
        manifest = RunManifest(
            id=run_id,
            kind="mathematica" if is_mathematica else "local",
            title=replace_invalid_bytes(title),
            argv=list(map(replace_invalid_bytes, argv)),
            directory=replace_invalid_bytes(str(directory)),
            root=replace_invalid_bytes(str(root)),
            environment=environment,
            withheld_variables=withheld_variables,
            image=os.environ.get("SECDEV_IMAGE", "unknown"),
            packages=store_package_lock(root, trace.environments),
            started=self._started,
            ended=self._ended,
            exit_status=exit_status,
            tolerance=tolerance,
            log_path=log_path,
            incomplete_reason="; ".join(trace.gaps),
            **file_fields,
        )
        return store_manifest(root, manifest)
