"""`mathematica` beside the same Mathics3, started over an SSH connection that is open."""

import os

import pytest

from tests.testbed.fixtures import account, open_site_project, testbed

__all__ = ["account", "testbed"]


@pytest.fixture(scope="module")
def site_project(main_host, account):
    with open_site_project(main_host, account, "bench") as sandbox:
        sandbox.run_inside("ssh math true")
        account.run("echo 'Print[1 + 1]' > sum.wl")
        yield sandbox


@pytest.mark.parametrize(("count", "size"), [(0, 0), (500, 2000), (5000, 2000), (1, 200 * 10**6)])
def test_mathematica(site_project, account, compare, count, size):
    directory = site_project.mkdir(f"data/{count}")
    for number in range(count):
        (directory / str(number)).write_bytes(os.urandom(size))
    compare(
        f"mathematica -c '1 + 1', with {count:,} inputs of {size:,} bytes",
        compare.timed(
            lambda: site_project.run_inside(f"mathematica --input data/{count} -c '1 + 1'")
        ),
        compare.timed(lambda: account.run("mathics --no-readline -f sum.wl")),
        beside="Mathics3 alone",
        target=2 if count else 1.3,
        rounds=3,
    )
