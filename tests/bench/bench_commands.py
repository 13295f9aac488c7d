"""The commands with no peer, on a project ten times the usual size beside a new one."""

import itertools
import shlex

import pytest

from tests.bench.bench_helpers import old_project
from tests.support.project import open_project

__all__ = ["old_project"]

COMMITS, PAPERS = 10_000, 1000
ON_THE_HOST = ["status", "ls", "sync", "plan log", "inbox", "newton --dry-run", "doctor"]
INSIDE = {
    "research-init": "research-init --yes",
    "research-run": "research-run 'Run {n}' -- true",
    "research-deadend": "research-deadend 'Way {n}' --tried it --why no --reopen never",
    "research-paper": "echo {n} >/tmp/p.txt; research-paper /tmp/p.txt --title 'Own {n}' --note n",
    "research-status --search": "research-status --search gap",
    "research-status --html": "research-status --html /tmp/status.html",
    "git commit": "echo {n} >code/n.txt; git add code; git commit -qm 'Work {n}'",
}


def history(branch):
    """For `git fast-import`: commits that each change one script."""
    for n in range(COMMITS):
        yield f"commit {branch}\ncommitter Agent <agent@example.org> now\ndata 4\nWork\n"
        yield f"from {branch}^0\n" * (n == 0)
        yield f"M 644 inline code/scan/{n % 100}.py\ndata <<END\nfield = {n}\nEND\n"


@pytest.fixture(scope="module")
def projects(main_host, old_project):
    paper = "@article{{p{0}, title={{Chain {0}}}, author={{Author {0}}}, year={{2020}}}}\n"
    old_project.write("references.bib", "".join(map(paper.format, range(PAPERS))))
    branch = old_project.run_inside("git commit -qam Papers; git symbolic-ref HEAD").stdout.strip()
    old_project.run_inside(
        "git fast-import --quiet --date-format=now; git reset -q --hard",
        input="".join(history(branch)),
    )
    old_project.run_secdev("sync")
    with open_project(main_host, "newton") as new:
        new.run_inside("research-init --yes; git add -A; git commit -qm Work", "--network", "none")
        yield old_project, new


def report(compare, work, large, new):
    compare(f"{work}, large project", large, new, beside="new project", target=10, rounds=5)


@pytest.mark.parametrize("words", ON_THE_HOST)
def test_on_the_host(projects, compare, words):
    sides = (
        compare.timed(lambda sandbox=sandbox: sandbox.run_secdev(*shlex.split(words)))
        for sandbox in projects
    )
    report(compare, f"secdev {words}", *sides)


@pytest.mark.parametrize("work", INSIDE)
def test_inside(projects, compare, work):
    scripts = (INSIDE[work].format(n=n) for n in itertools.count())
    sides = (
        compare.timed(lambda sandbox=sandbox: sandbox.run_inside(next(scripts)))
        for sandbox in projects
    )
    report(compare, work, *sides)


def test_restart(projects, compare):
    sides = (
        compare.timed(
            lambda sandbox=sandbox: sandbox.run_on_host("secdev stop; secdev newton -- true")
        )
        for sandbox in projects
    )
    report(compare, "secdev stop, then a start", *sides)
