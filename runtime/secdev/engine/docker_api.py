"""Docker's images. The `docker` package is too slow to import when a sandbox starts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

lazy import docker
lazy import urllib3

from secdev.engine.errors import OperationFailedError
from secdev.engine.oci import OciImageStore, detect_missing_image
lazy from secdev.engine.progress import ProgressReporter

_CHUNK_BYTES = 1024**2


@contextmanager
def _connect_api() -> Iterator[docker.APIClient]:
    """Select the daemon as the command line does: by DOCKER_HOST, else by the current context."""
    try:
        # No timeout: the daemon is silent for minutes while it commits a large layer.
        client = docker.from_env(timeout=None, use_ssh_client=True)  # type: ignore[arg-type]
        with closing(client):
            yield client.api
    except (docker.errors.DockerException, urllib3.exceptions.HTTPError, OSError) as error:
        raise OperationFailedError(str(getattr(error, "explanation", None) or error)) from None


class DockerImageStore(OciImageStore):
    """Transfers use the daemon's API, which reports bytes. The daemon has its own proxies."""

    def commit_container(
        self, name: str, reference: str, changes: Sequence[str], progress: ProgressReporter
    ) -> None:
        repository, _, tag = reference.rpartition(":")
        with _connect_api() as api:
            api.commit(name, repository, tag, changes=list(changes))

    def save_archive(
        self, references: Sequence[str], archive: Path, progress: ProgressReporter
    ) -> None:
        with _connect_api() as api, archive.open("wb") as file:
            # `api.get_image` takes one image, and separate archives would repeat the shared layers.
            url = f"{api.base_url}/v{api.api_version}/images/get"
            response = api.get(url, params={"names": references}, stream=True)
            if not response.ok:
                raise OperationFailedError(response.text.strip())
            file.writelines(_count_bytes(response.iter_content(_CHUNK_BYTES), None, progress))

    def load_archive(self, archive: Path, progress: ProgressReporter) -> None:
        with _connect_api() as api, archive.open("rb") as file:
            chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
            body = _count_bytes(chunks, archive.stat().st_size, progress)
            events = api.load_image(body, quiet=False)  # type: ignore[no-untyped-call]
            _report_events(events, progress)

    def pull_image(
        self, reference: str, proxy_variables: Mapping[str, str], progress: ProgressReporter
    ) -> None:
        with detect_missing_image(reference), _connect_api() as api:
            _report_events(api.pull(reference, stream=True, decode=True), progress)

    def push_image(
        self, reference: str, proxy_variables: Mapping[str, str], progress: ProgressReporter
    ) -> None:
        with _connect_api() as api:
            _report_events(api.push(reference, stream=True, decode=True), progress)


def _count_bytes(
    chunks: Iterable[bytes], total_bytes: int | None, progress: ProgressReporter
) -> Iterator[bytes]:
    byte_count = 0
    for chunk in chunks:
        yield chunk
        byte_count += len(chunk)
        progress.report_bytes(byte_count, total_bytes)


def _report_events(events: Iterable[dict[str, Any]], progress: ProgressReporter) -> None:
    """Report the sum over all layers. A failure arrives as an event of a successful response."""
    layer_bytes: dict[str, tuple[int, int]] = {}
    for event in events:
        if reason := event.get("errorDetail", {}).get("message") or event.get("error"):
            raise OperationFailedError(reason)
        layer_id, detail = event.get("id", ""), event.get("progressDetail") or {}
        if detail.get("total"):
            # A pushed layer's count includes tar headers, and its total does not.
            layer_bytes[layer_id] = min(detail.get("current", 0), detail["total"]), detail["total"]
            byte_counts, totals = zip(*layer_bytes.values(), strict=True)
            progress.report_bytes(sum(byte_counts), sum(totals))
        elif not detail and (text := event.get("status") or event.get("stream")):
            progress.report_line(f"{layer_id} {text}".strip())
