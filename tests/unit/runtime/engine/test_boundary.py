"""Only `secdev.engine` knows the engines, and a start does not import the `docker` package."""

import ast
import re
import subprocess
import sys

import pytest

from tests.support.hosts import CHECKOUT

ENGINE_DIRECTORY = CHECKOUT / "runtime/secdev/engine"
ENGINE_SPECIFIC_PATTERN = re.compile(
    r"""
    ^'(docker|podman)'$
    | ^'--(cap-(add|drop)|security-opt|userns|entrypoint|log-driver|pull=|ulimit|filter=label)
    | engine\.(run_command|read_output|stream_command|config\.command)$
    | engine\.name\ (==|!=|in|not\ in)\ | (==|!=)\ \S*engine\.name$
    | ^(lazy\ )?(from|import)\ (docker|secdev\.engine(\.|\ import\ )(docker|podman|oci|rootless))
    """,
    re.VERBOSE,
)
NODE_TYPES = (ast.Constant, ast.Attribute, ast.Compare, ast.Import, ast.ImportFrom)


def find_engine_specific_code(source):
    if not re.search("engine|docker|podman|[\"']--", source):
        return []
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, NODE_TYPES))
    return list(filter(ENGINE_SPECIFIC_PATTERN.search, map(ast.unparse, nodes)))


@pytest.mark.parametrize(
    "source",
    [
        'is_podman = name == "podman"',
        "record.engine.name != name",
        'self._engine.run_command("rm")',
        'flags = [f"--security-opt={option}"]',
        "lazy from secdev.engine.podman import PodmanEngine",
    ],
)
def test_engine_specific_code_is_detected(source):
    assert find_engine_specific_code(source)


def test_no_source_outside_the_engine_package_is_engine_specific():
    paths = [
        path
        for package in ("runtime/secdev", "newton/secdev_newton", "einstein/secdev_einstein")
        for path in (CHECKOUT / package).rglob("*.py")
        if not path.is_relative_to(ENGINE_DIRECTORY) and "templates" not in path.parts
    ]
    assert paths
    matches = {path: find_engine_specific_code(path.read_text()) for path in paths}
    assert {path: code for path, code in matches.items() if code} == {}


def test_the_start_and_enter_paths_do_not_import_the_docker_package():
    code = """
import sys
import secdev.cli.main, secdev.launcher.session, secdev.launcher.host_checks
import secdev.daemon.daemon, secdev.sandbox.container_spec, secdev.sandbox.lifecycle
from secdev.engine.base import EngineConfig
from secdev.engine.selection import create_engine
from secdev.engine.spec import ContainerSpec
from secdev.images import manifest, store

engine = create_engine(EngineConfig("docker", ("true",), False, ()))
reference = store.ensure_image(engine, manifest.find_image("base"))
engine.start_container(ContainerSpec(name="test", image_reference=reference))
engine.remove_container("test")
print("docker" in sys.modules)
from secdev.engine import docker_api
docker_api.docker.APIClient  # resolves the lazy import
print("docker" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-I", "-c", code], text=True)
    assert output.split() == ["False", "True"]
