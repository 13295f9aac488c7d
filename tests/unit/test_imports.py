"""Import constraints that import-linter cannot express."""

import re
import subprocess
import sys
from pathlib import Path


def test_the_evaluation_harness_imports_only_what_the_agents_python_can_load():
    """It runs on Python 3.14, with the standard library and secdev's pure modules."""
    code = """import sys, secdev_newton.optimizer.harness.init
for name, module in sys.modules.items(): print(name, getattr(module, "__file__", None))"""
    output = subprocess.check_output([sys.executable, "-I", "-c", code], text=True)
    paths = dict(line.split(" ", 1) for line in output.splitlines())
    assert not paths.keys() & {"msgspec", "yaml", "psutil"}
    own_paths = [path for name, path in paths.items() if name.startswith("secdev")]
    assert own_paths
    for path in own_paths:
        assert not re.search("^lazy ", Path(path).read_text(), re.MULTILINE), path
