"""The host's virtual environments stay intact, and the agent's packages survive an upgrade."""

import shlex
import sys
from pathlib import Path

import pytest

PROJECT = '[project]\nname = "demo"\nversion = "0"\nrequires-python = ">=3.11"\n'
MAKE_PACKAGE = Path(__file__).parents[1] / "images/work/make_package.py"


def create_host_environment(sandbox, path):
    """With an interpreter that the image lacks. Returns a command that lists its files."""
    sandbox.run_on_host(f"{shlex.quote(sys.executable)} -m venv --without-pip {path}")
    return f"{path}/bin/python -V && find {path} -printf '%p %s %l\\n' | sort"


@pytest.mark.parametrize("case", ["inactive", "active", "created later", "tracked", "nested"])
def test_uv_works_inside_and_leaves_the_hosts_environment_intact(sandbox, case):
    directory = "code/model" if case == "nested" else "."
    sandbox.write(f"{directory}/pyproject.toml", PROJECT)
    if case == "created later":
        sandbox.run_inside("true")
    list_files = create_host_environment(sandbox, f"{directory}/.venv")
    if case == "tracked":
        sandbox.run_on_host(
            "git init -q; git add -f .venv pyproject.toml; git commit -qm environment"
        )
    if case == "active":
        sandbox.env["PATH"] = f"{sandbox.root}/.venv/bin:{sandbox.env['PATH']}"
    files_before = sandbox.run_on_host(list_files).stdout
    script = f"""export UV_OFFLINE=1
        uv run --project {directory} python -c 'import sys; open(sys.prefix + "/kept", "w")'
        cd {directory}; uv sync; uv run sh -c 'ls $VIRTUAL_ENV/kept' >/dev/null
        uv venv --clear; git status --short --untracked-files=no"""
    assert sandbox.run_inside(script).stdout == ""
    assert sandbox.run_on_host(list_files).stdout == files_before
    sandbox.run_inside(f"uv venv -c {directory}/.venv", status=None)
    assert sandbox.run_on_host(list_files).stdout == files_before


def test_the_agent_has_its_own_environment_at_the_hosts_path(sandbox):
    list_files = create_host_environment(sandbox, "venv")
    files_before = sandbox.run_on_host(list_files).stdout
    sandbox.run_inside("python -m venv --without-pip venv; touch venv/own; python -m venv other")
    sandbox.run_inside("uv venv --python 3.13 debian")
    sandbox.run_secdev("stop")
    sandbox.run_inside(
        "venv/bin/python -V; other/bin/python -V; debian/bin/python -V; test -e venv/own"
    )
    sandbox.run_inside("git clean -qfdx || true")
    assert sandbox.run_on_host(list_files).stdout == files_before


def test_packages_in_the_home_survive_a_change_of_the_images_python(sandbox):
    sandbox.write("make_package.py", MAKE_PACKAGE.read_text())
    # The home as an image with Debian's Python made it. The tags mark two packages as compiled.
    sandbox.run_inside("""
        for name in pure compiled vanished; do python make_package.py wheel $name; done
        rm -r ~/.venv; /usr/bin/python3 -m venv --without-pip --system-site-packages ~/.venv
        /usr/local/bin/uv pip install --quiet --no-index ./*.whl; rm vanished*.whl
        cd ~/.venv/lib/python3.13/site-packages; rm compiled.py; echo 1/0 >compiled.py
        sed -i s/py3-none-any/cp313-cp313-linux_x86_64/ {compiled,vanished}-1.0.dist-info/WHEEL
    """)
    sandbox.run_secdev("stop")
    first = sandbox.run_inside("cd /; python -c 'import compiled, pure, pip'; python -V")
    assert first.stdout.startswith("Python 3.14")
    assert "could not be reinstalled for python3.14: vanished." in first.stderr
    sandbox.run_inside("python make_package.py wheel vanished")
    sandbox.run_secdev("stop")
    second = sandbox.run_inside("cd /; python -c 'import compiled, pure, vanished'; ls ~/.venv/lib")
    assert second.stdout == "python3.14\n"
