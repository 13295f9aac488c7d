"""A project whose runs execute on the host, and containers that only list packages."""

import hashlib
import subprocess
from contextlib import nullcontext
from itertools import count
from types import SimpleNamespace

import pytest

from secdev.features.snapshots.session import capture_present, open_history
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.export.host import session
from secdev_newton.export.host.containers import ImagePackages
from secdev_newton.export.host.options import ExportOptions
from secdev_newton.provenance.manifests import save_manifest
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import log
from secdev_newton.record.entry import Claim


class ResearchFixture:
    def __init__(self, directory):
        self.root, self.bundle = directory / "study", directory / "bundle"
        self.write("LOG.md", "# Log\n")
        self.project = Project.from_path(self.root)
        self.project.register()
        self._times = count(1_800_000_000)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def compute_digests(self, names):
        return {name: hashlib.sha256((self.root / name).read_bytes()).hexdigest() for name in names}

    def add_entry(self, *fields, entry_id=""):
        entry = log.compose("T", goal="g", method="m", outcome="o", extra=fields, entry_id=entry_id)
        self.write("LOG.md", f"{(self.root / 'LOG.md').read_text()}\n{entry.text}")
        return entry.id

    def take_snapshot(self):
        with open_history(self.project) as history:
            capture_present(history, "test")

    def add_run(self, script, inputs, outputs, **fields):
        input_digests, time = self.compute_digests(inputs), next(self._times)
        self.take_snapshot()
        subprocess.run(["sh", "-ec", script], cwd=self.root, check=True)
        defaults = {"title": "Run", "directory": ".", "image": "localhost/secdev/newton:1"}
        run = RunManifest(
            id=f"{time:x}",
            argv=["sh", "-ec", script],
            root=str(self.root),
            started=time,
            ended=time,
            exit_status=0,
            inputs=input_digests,
            outputs=self.compute_digests(outputs),
            **defaults | fields,
        )
        self.take_snapshot()
        return self.add_entry(("Provenance", save_manifest(self.root, run)), entry_id=run.id)

    def add_claim(self, *paths, text="It holds", pins=None):
        pins = pins or self.compute_digests(paths)
        return self.add_entry(
            *Claim(text, "verified", paths).to_fields(),
            *(("Sha256", f"{digest} {path}") for path, digest in pins.items()),
        )

    def add_mount(self, directory):
        Options(mounts=(f"{directory}:ro",)).save(self.project)

    def export(self, **options):
        """Return the bundle's regular files by name."""
        session.export_project(self.project, self.bundle, ExportOptions(**options))
        paths = (path for path in self.bundle.rglob("*") if path.is_file())
        return {str(path.relative_to(self.bundle)): path.read_bytes() for path in paths}


@pytest.fixture
def research(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    containers = SimpleNamespace(
        list_image_packages=lambda references: [
            ImagePackages(reference, "3.14.0", ["numpy==2.0"], []) for reference in set(references)
        ]
    )
    monkeypatch.setattr(session, "_open_containers", lambda project: nullcontext(containers))
    return ResearchFixture(tmp_path)
