"""docs/examples/pendulum from start to end: real Slurm, Mathics3 and LaTeX."""

import shutil

from tests.support.hosts import CHECKOUT
from tests.testbed.fixtures import open_site_project


def test_the_example_plots_a_job_array_and_a_formula_into_its_draft(main_host, account):
    with open_site_project(main_host, account) as sandbox:
        shutil.copytree(CHECKOUT / "docs/examples/pendulum", sandbox.root, dirs_exist_ok=True)
        assert "The draft is ready" in sandbox.run_inside("./run.sh").stdout
        text = " ".join(sandbox.run_inside("pdftotext draft/main.pdf -").stdout.split())
        # The period at 170 degrees, as mpmath gives it; the series; the figure's legend.
        for words in ("at 6 amplitudes", "2.439363", "3072", "closed formula", "simulation"):
            assert words in text
        log = (sandbox.root / "LOG.md").read_text()
        assert "swing.py" in log
        assert "data/pendulum/formula.csv (" in log
        assert sandbox.run_inside("git status --short; research-audit").stdout == ""
