"""The manual and `--help` keep up with the commands."""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from secdev.cli.app import build_application
from secdev.images.manifest import load_images
from tests.support.hosts import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def leaves(name, command):
    if not hasattr(command, "commands"):
        yield name, command
    for word, below in getattr(command, "commands", {}).items():
        yield from leaves(f"{name} {word}", below)


def host_commands():
    return dict(leaves("secdev", typer.main.get_command(build_application(load_images()))))


def secdev(*arguments, **env):
    argv = [Path(sys.executable).with_name("secdev"), *arguments]
    return subprocess.run(argv, env=env, capture_output=True, text=True).stdout


def test_each_host_command_has_an_example():
    assert [
        name for name, command in host_commands().items() if "Example: " not in command.help
    ] == []


def test_the_reference_names_each_command():
    names = {*host_commands(), *load_images()["einstein"].commands}
    assert names - set(re.findall("`(.*?)`", (CHECKOUT / "docs/commands.md").read_text())) == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_version():
    assert secdev("--version") == f"secdev {version('secdev')}\n"


@pytest.mark.parametrize(
    ("typed", "offered"), [("new", "newton"), ("plan ed", "edit"), ("newton --mem", "--memory")]
)
def test_completion(typed, offered):
    words = {"COMP_WORDS": f"secdev {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert secdev(_SECDEV_COMPLETE="complete_bash", **words).split() == [offered]


@pytest.mark.parametrize("group", ["", "plan", "image", "optimize", "site"])
def test_a_bare_group_lists_its_commands_in_whole_sentences(group):
    shown = secdev(*group.split())
    assert "Example: " in shown
    assert "..." not in shown.split("Commands:")[1]
