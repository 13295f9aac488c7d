"""Every package inside an image, read from the image itself."""

from collections.abc import Iterable
from typing import NamedTuple

from secdev.engine.base import ContainerEngine
from secdev.images.build_job import BuildJob, run_build_job
from secdev.images.progress import BuildReport


class Package(NamedTuple):
    kind: str  # apt, python, runtime, conda or npm, as in a manifest
    name: str
    version: str


def list_packages(engine: ContainerEngine, reference: str) -> list[Package]:
    job = BuildJob("inventory", reference)
    with run_build_job(engine, BuildReport("packages"), job) as results_directory:
        lines = (results_directory / "packages.tsv").read_text(errors="replace").splitlines()
    return sorted({Package(*line.split("\t")) for line in lines})


def format_package_table(engine: ContainerEngine, references: Iterable[str]) -> str:
    """Tab-separated, with a header."""
    rows = [("image", *Package._fields)]
    for reference in references:
        rows += [(reference, *package) for package in list_packages(engine, reference)]
    return "".join("\t".join(row) + "\n" for row in rows)
