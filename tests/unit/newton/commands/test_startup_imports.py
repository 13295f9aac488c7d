import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["log", "status", "run", "audit"])
def test_frequent_commands_start_without_the_slow_imports(research, command):
    arguments = {"log": ["T", "--goal", "g", "--method", "m"], "run": ["T", "--", "true"]}
    code = f"from secdev_newton.commands.{command} import main; main()"
    argv = [sys.executable, "-X", "importtime", "-c", code, *arguments.get(command, [])]
    import_report = subprocess.run(argv, capture_output=True, text=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in import_report.splitlines()}
    assert "secdev_newton.record.log" in modules
    assert not modules & {"bibtexparser", "httpx", "markdown_it"}
    assert command == "audit" or not modules & {"msgspec", "yaml", "jinja2"}
