"""Each image holds what its own and its ancestors' manifests list."""

import json
import re

from secdev.images.inventory import Package


def test_every_listed_package_is_installed_at_its_version(image_host):
    json_text = image_host.backend.sandbox.run_secdev(
        "image", "packages", image_host.image.name, "--json"
    ).stdout
    packages = {Package(**package) for package in json.loads(json_text)}
    assert set(image_host.image.get_list("apt")) <= {
        package.name for package in packages if package.kind == "apt"
    }
    normalized_packages = {
        (kind, name.lower().replace("_", "-"), version) for kind, name, version in packages
    }
    for kind in ("python", "runtime", "conda", "npm"):
        pins = (re.fullmatch(r"(.+)(?:==|@)(.+)", pin) for pin in image_host.image.get_list(kind))
        assert {(kind, *pin.groups()) for pin in pins} <= normalized_packages


def test_dependencies_are_satisfied(image_host):
    assert image_host.check_output("dpkg --audit") == ""
    image_host.run_expect(
        [0], "/usr/local/bin/uv pip check --python /opt/secdev-python/bin/python3"
    )


def test_excluded_packages_are_absent(image_host):
    for name in image_host.image.get_list("apt_without"):
        assert not image_host.package(name).is_installed
    for name in image_host.image.get_list("npm_without"):
        assert image_host.check_output("find /opt/npm -maxdepth 3 -name %s", name) == ""


def test_every_command_ignores_the_python_environment(image_host):
    for name in image_host.image.commands:
        help_text = image_host.run_script(f"""
            echo 'raise SystemExit(9)' | tee secdev.py argparse.py >/dev/null
            PYTHONHOME=/nowhere PYTHONPATH=$PWD {name} --help
        """)
        assert name in help_text


def test_the_instructions_list_every_command_and_package(image_host):
    instructions = image_host.file("/etc/secdev/instructions.md").content_string
    for name, command in image_host.image.commands.items():
        assert f"`{name}`: {command.purpose}" in instructions
    for package in (*image_host.image.get_list("apt"), *image_host.image.get_list("python")):
        assert package in instructions


def test_the_manifests_environment_and_path_reach_login_shells(image_host):
    variables = image_host.check_output("bash -lc env").splitlines()
    assert f"PATH={image_host.check_output('printenv PATH')}" in variables
    assert {f"{name}={value}" for name, value in image_host.image.environment.items()} <= set(
        variables
    )


def test_the_runtime_is_byte_compiled(image_host):
    """The image is read-only, so anything else would be compiled at every start."""
    result = image_host.run(
        "/opt/secdev/bin/python -I -v -c 'import secdev.guest.init, yaml, jinja2'"
    )
    assert re.search(r"code object from '.*/secdev/guest/.*\.pyc", result.stderr)
    assert not re.findall(r"code object from /.*\.py$", result.stderr, re.MULTILINE)
