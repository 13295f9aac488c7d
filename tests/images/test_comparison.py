"""Runs the checks in comparison/ on the image's Python, which has h5py, Pillow and poppler."""

from pathlib import Path

import secdev_newton
from secdev.protocol import layout
from tests.support import comparison

IMAGE = "newton"


def test_arrays_and_figures_are_compared_by_content(image_host):
    sandbox = image_host.backend.sandbox
    sandbox.write("comparison/conftest.py", Path(comparison.__file__).read_bytes())
    for path in Path(__file__).with_name("comparison").glob("check_*.py"):
        sandbox.write(f"comparison/{path.name}", path.read_bytes())
    output = image_host.check_output(f"""cd comparison
        ln -s {layout.RUNTIME}/lib/*/site-packages/{secdev_newton.__name__} .
        python -B -m pytest -q --tb=short check_*.py""")
    assert " passed in " in output
