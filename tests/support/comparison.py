"""A fixture for the unit tests, and for the checks that run on the image's Python."""

import pytest

from secdev_newton.provenance.comparison.main import compare_files
from secdev_newton.provenance.comparison.models import Tolerance


@pytest.fixture(scope="session")
def compare_contents(tmp_path_factory):
    directory = tmp_path_factory.mktemp("comparison")

    def compare(expected, actual, name="output.dat", relative=1e-9, absolute=1e-12):
        paths = directory / "expected", directory / "actual"
        for path, content in zip(paths, (expected, actual), strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return compare_files(name, *paths, Tolerance(relative, absolute))

    return compare
