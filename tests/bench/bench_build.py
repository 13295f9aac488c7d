"""Building newton: cold beside a plain Dockerfile, after a change to our Python, and unchanged.

Both sides start from nothing but mmdebstrap. secdev runs from a copy of the checkout with a
repository of its own, so that it neither finds nor replaces the engine's images.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import jinja2
import pytest

from secdev.engine.selection import find_engine
from secdev.images.certificates import read_host_certificates
from secdev.images.layers import RECIPES_DIRECTORY, REPOSITORY
from secdev.images.manifest import DATA_DIRECTORY, load_images

BENCH_REPOSITORY = f"localhost/secdev-bench-{os.getpid()}"


@pytest.fixture(scope="module")
def engine(main_host):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            **main_host.engine_variables,
            "SECDEV_ENGINE": main_host.engine,
        }.items():
            patch.setenv(name, value)
        engine = find_engine()
        yield engine
        for tag in engine.read_output("images", "--format", "{{.Repository}}:{{.Tag}}").split():
            if tag.startswith(f"{BENCH_REPOSITORY}/"):
                engine.run_command("rmi", tag, timeout=600)


class CheckoutCopy:
    def __init__(self, directory):
        self.packages = [
            path.parent.parent.name for path in DATA_DIRECTORY.glob("*/secdev*/__init__.py")
        ]
        for name in (*self.packages, "manifests", "images"):
            shutil.copytree(DATA_DIRECTORY / name, directory / name)
        self.layers = directory / "runtime/secdev/images/layers.py"
        self.layers.write_text(self.layers.read_text().replace(REPOSITORY, BENCH_REPOSITORY))
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(directory / name) for name in self.packages),
            "PYTHONDONTWRITEBYTECODE": "",
            "XDG_STATE_HOME": str(directory / "state"),
        }

    def build(self):
        argv = [Path(sys.executable).with_name("secdev"), "build", "newton"]
        self.reference = subprocess.check_output(argv, env=self.env, text=True).strip()
        assert self.reference.startswith(BENCH_REPOSITORY)

    def change_and_build(self):
        with self.layers.open("a") as file:
            file.write(f"# {time.time()}\n")
        self.build()


def build_with_dockerfile(engine, directory):
    template = jinja2.Template(Path(__file__).with_name("Dockerfile.j2").read_text())
    text = template.render(root=f"{BENCH_REPOSITORY}/plain:root", image=load_images()["newton"])
    (directory / "Dockerfile").write_text(text)
    (directory / "ca.crt").write_bytes(read_host_certificates())
    shutil.copy(RECIPES_DIRECTORY / "tools/conda_bootstrap.py", directory)
    root = subprocess.check_output(["mmdebstrap", "--variant=minbase", "--format=tar", "trixie"])
    engine.run_command("import", "-", f"{BENCH_REPOSITORY}/plain:root", stdin=root)
    build = (
        "build",
        "--network=host",
        "--no-cache",
        f"--tag={BENCH_REPOSITORY}/plain:newton",
        str(directory),
    )
    engine.run_command(*build, timeout=None)


def test_build(engine, compare, tmp_path_factory):
    checkout, dockerfile_directory = (
        CheckoutCopy(tmp_path_factory.mktemp("ours")),
        tmp_path_factory.mktemp("plain"),
    )
    cold_seconds = compare.timed(checkout.build)()
    peer_seconds = compare.timed(lambda: build_with_dockerfile(engine, dockerfile_directory))()
    beside = "plain Dockerfile"
    compare.record(
        "Build newton from nothing", [(cold_seconds, peer_seconds)], beside=beside, target=0.7
    )
    sizes = [
        engine.images.get_size(tag) / 1e9
        for tag in (checkout.reference, f"{BENCH_REPOSITORY}/plain:newton")
    ]
    compare.record("Size of newton", [sizes], beside=beside, target=0.75, unit="GB")
    for work, build, target in (
        ("Rebuild after a change to our Python", checkout.change_and_build, 0.03),
        ("Rebuild with no change", checkout.build, 0.005),
    ):
        compare(
            work, compare.timed(build), lambda: cold_seconds, beside="cold", target=target, rounds=5
        )
