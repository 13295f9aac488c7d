import json

from secdev_newton.provenance.guest.package_scan import scan_environment
from secdev_newton.provenance.guest.path_scope import find_package_environment
from secdev_newton.provenance.packages import Package

SITE = "lib/python3.14/site-packages"


def scan_files(directory, files):
    """Scan the environment that the first of `files` belongs to."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content if isinstance(content, str) else json.dumps(content))
    path = find_package_environment(str(directory / next(iter(files))))
    return path and scan_environment(directory / path, path.removeprefix(f"{directory}/"))


def test_a_venv_keeps_where_a_package_came_from_without_credentials(tmp_path):
    origin = {
        "url": "https://me:pw@example.org/a.git",
        "vcs_info": {"vcs": "git", "commit_id": "f"},
    }
    editable = {"url": "file:///p", "dir_info": {"editable": True}}
    files = {
        "env/pyvenv.cfg": "include-system-site-packages = true\nversion = 3.14.8",
        f"env/{SITE}/a-1.0.dist-info/direct_url.json": origin,
        f"env/{SITE}/b-2.0.dist-info/direct_url.json": editable,
        f"env/{SITE}/numpy-2.5.dist-info/SECDEV_STAND_IN": "",
    }
    environment = scan_files(tmp_path, files)
    assert (environment.kind, environment.has_system_packages) == ("venv", True)
    assert environment.packages == [
        Package("a", "1.0", url="git+https://example.org/a.git@f"),
        Package("b", "2.0", url="file:///p", is_editable=True),
    ]
    assert scan_files(tmp_path, {"env/code/lib/script.py": ""}) is None


def test_a_conda_environment_includes_what_pip_added(tmp_path):
    files = {
        "env/bin/R": "",
        "env/conda-meta/r-base-4.5.1-h1_0.json": "",
        f"env/{SITE}/six-1.17.dist-info/INSTALLER": "conda\n",
        f"env/{SITE}/extra-3.dist-info/INSTALLER": "pip\n",
    }
    environment = scan_files(tmp_path, files)
    assert (environment.kind, environment.path) == ("conda", "env")
    assert environment.packages == [Package("extra", "3"), Package("r-base", "4.5.1", "h1_0")]


def test_npm_packages_include_scoped_ones(tmp_path):
    files = {
        "node_modules/d3/node_modules/x/index.js": "",
        "node_modules/d3/package.json": {"name": "d3", "version": "7.9.0"},
        "node_modules/@a/b/package.json": {"name": "@a/b", "version": "1.0.0"},
    }
    environment = scan_files(tmp_path, files)
    assert (environment.kind, environment.path) == ("npm", "node_modules")
    assert environment.packages == [Package("@a/b", "1.0.0"), Package("d3", "7.9.0")]
