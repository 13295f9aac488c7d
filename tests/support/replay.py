"""Manifests, packages and projects for the tests of replay."""

import base64
import hashlib
import zipfile

from secdev_newton.isolation.host.containers import ISOLATION_LABEL
from secdev_newton.provenance.manifests import save_manifest
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import log


def hash_text(text):
    return hashlib.sha256(text.encode()).hexdigest()


def build_run(run_id="a", inputs=None, outputs=None, **fields):
    """`inputs` and `outputs` have each file's text."""
    defaults = {"title": run_id, "argv": ["true"], "directory": ".", "root": "/project"}
    defaults |= {"image": "image", "started": 1, "ended": 2, "exit_status": 0}
    return RunManifest(
        id=run_id,
        inputs={path: hash_text(text) for path, text in (inputs or {}).items()},
        outputs={path: hash_text(text) for path, text in (outputs or {}).items()},
        **defaults | fields,
    )


def record_run(root, run):
    """Write the manifest, and a closed entry with its checksum."""
    extra_fields = [("Provenance", save_manifest(root, run))]
    entry = log.compose(run.title, goal="g", method="m", entry_id=run.id, extra=extra_fields)
    with (root / "LOG.md").open("a") as file:
        file.write(entry.with_value("Outcome", "done").with_value("Next", "none").text + "\n")


def build_distribution(name, version, files):
    """Return `files` with their metadata and RECORD."""
    metadata = f"{name}-{version}.dist-info"
    files = files | {
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{metadata}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    rows = []
    for path, text in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=")
        rows.append(f"{path},sha256={digest.decode()},{len(text)}\n")
    return files | {f"{metadata}/RECORD": "".join(rows) + f"{metadata}/RECORD,,\n"}


def write_wheel(directory, name, version, files):
    directory.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(directory / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in build_distribution(name, version, files).items():
            wheel.writestr(path, text)


def list_replay_containers(sandbox):
    label = f"{ISOLATION_LABEL}={sandbox.project.container_name}-replay"
    return sandbox.host.call_engine("ps", "-aq", f"--filter=label={label}").stdout.split()
