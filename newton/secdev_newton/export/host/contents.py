"""What a bundle holds, for its README and its metadata."""

from dataclasses import dataclass

from secdev_newton.export.host.bundle_files import BundleFile
from secdev_newton.export.host.containers import ImagePackages
from secdev_newton.export.host.paper_build import PaperBuild
from secdev_newton.export.host.results import Result, ResultCatalog
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.recorded_files import Origin
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.packages import PackageEnvironment
from secdev_newton.provenance.reproductions import Reproductions
from secdev_newton.record.entry import Entry


@dataclass(frozen=True, kw_only=True)
class BundleContents:
    """A FileVersion is as the project recorded it. `runs` are as the bundle has them."""

    title: str
    contract: str
    license: str
    catalog: ResultCatalog
    selected_results: list[Result]
    reproductions: Reproductions
    entries: list[Entry]
    runs: list[RunManifest]  # each after those that it depends on
    files: dict[FileVersion, BundleFile]
    files_by_run_path: dict[tuple[str, str], BundleFile]  # by the path and digest in `runs`
    required_versions: set[FileVersion]  # the results, and the runs' inputs
    origins: dict[FileVersion, Origin]  # of the required versions that no run wrote
    environments: list[PackageEnvironment]
    images: list[ImagePackages]
    paper: PaperBuild | None
