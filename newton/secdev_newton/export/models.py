"""The layout of a bundle, and the containers' reports, which are untrusted."""

from pathlib import Path

import msgspec

from secdev_newton.provenance.replay_paths import BUNDLE_VERSIONS_DIRECTORY

# The project's path in a bundle's records and scripts, and in the containers.
BUNDLE_ROOT = Path("/project")
REPORT_NAME = ".secdev-report.json"  # in BUNDLE_ROOT
BUILD_TIMEOUT_SECONDS = 600

# In a bundle.
README_NAME = "README.md"
RERUN_SCRIPT_NAME = "rerun.sh"
METADATA_NAME = "ro-crate-metadata.json"
LICENSE_NAMES = ("LICENSE", "LICENSE.md", "LICENSE.txt", "COPYING")
MOUNTS_DIRECTORY = "secdev-export/mounts"
VERSIONS_DIRECTORY = BUNDLE_VERSIONS_DIRECTORY
REQUIREMENTS_DIRECTORY = "secdev-export/packages"


class BuildReport(msgspec.Struct, kw_only=True):
    """Paths are relative to BUNDLE_ROOT, with symlinks unresolved."""

    error: str = ""
    tex_inputs: list[str] = []  # what TeX read and did not write itself, such as the .bbl
    tool_inputs: list[str] = []  # what BibTeX, Biber and makeindex read
    undefined_names: list[str] = []  # of citations and references
    text: str = ""  # of the PDF
    engine: str = "pdflatex"
