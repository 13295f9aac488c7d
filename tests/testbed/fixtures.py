"""Fixtures on the test bed. All test processes share one; each test file has its own account."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest
import yaml

from secdev.common.storage import hold_file_lock
from secdev.common.yaml_file import load_mapping
from secdev.engine.selection import find_engine
from secdev.images.manifest import find_image
from secdev.sandbox.project import Project
from tests.support import hosts
from tests.support.project import open_project
lazy from secdev_einstein.host.admin.setup import SiteSetup
lazy from secdev_einstein.host.binding import SiteBinding
lazy from secdev_einstein.host.site_file import load_site
lazy from secdev_einstein.host.workspace import Workspace
lazy from tests.testbed.cluster import Cluster


def _get_cluster(name):
    main = hosts.get_main_host()
    os.environ.update(main.engine_variables)  # a dockerd of the tests' own
    with mock.patch.dict(os.environ, SECDEV_ENGINE=main.engine):
        return Cluster(find_engine(), hosts.get_run_directory() / name)


def _ensure_shared_cluster(name, **options):
    cluster = _get_cluster(name)
    with hold_file_lock(hosts.get_run_directory() / f"{name}.lock"):
        if not (cluster.directory / "door/control.sock").exists():
            cluster.remove_container()
            cluster.start_container(**options)
    return cluster


def remove_testbeds():
    """For the end of the whole run."""
    for record in hosts.get_run_directory().glob("testbed*/container"):
        _get_cluster(record.parent.name).remove_container()


@pytest.fixture(scope="session")
def testbed():
    """Without accounting."""
    return _ensure_shared_cluster("testbed")


@pytest.fixture(scope="session")
def accounting_testbed():
    return _ensure_shared_cluster("testbed-accounting", accounting=True)


def create_account(testbed, **options):
    return testbed.add_account("user" + os.urandom(3).hex(), **options)


@pytest.fixture(scope="module")
def account(testbed):
    account = create_account(testbed)
    with account.open_connections:
        yield account


def ensure_site_directory(account):
    """Return the directory with the site's key and host key, created once per account."""
    manifest = account.directory / "site.yaml"
    with mock.patch.dict(os.environ, XDG_STATE_HOME=str(account.directory)):
        if not manifest.exists():
            manifest.write_text(account.render_manifest())
            SiteSetup(load_site(manifest), lambda *_: True, account.ssh_command).install_key()
        return load_site(manifest).directory


def render_plan(label):
    return f"---\nlabel: {label}\n---\n# A plan\n"


@pytest.fixture
def make_workspace(account, tmp_path, monkeypatch):
    """A factory for a project's `Workspace`, without a sandbox. Keywords change the manifest."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    workspaces = []

    def create_workspace(label=None, account=account, **changes):
        name = f"site{len(workspaces)}"
        project = Project.from_path(tmp_path / name)
        (project.root / ".plan").mkdir(parents=True)
        (project.root / ".plan/PLAN.md").write_text(render_plan(label or f"p{os.urandom(3).hex()}"))
        project.register()
        manifest = tmp_path / f"{name}.yaml"
        manifest.write_text(account.render_manifest(name=name, **changes))
        site = SiteBinding(project).bind_site(manifest)
        shutil.copytree(ensure_site_directory(account), site.directory)
        workspaces.append(Workspace(project, site))
        return workspaces[-1]

    yield create_workspace
    for workspace in workspaces:
        for remote in workspace.hosts.values():
            remote.connection.close()


def set_up_site(sandbox, account, **changes):
    """Run `secdev site setup` as the user would, with the account's own key."""
    sandbox.write(sandbox.directory / "config/secdev/site.yaml", account.render_manifest(**changes))
    sandbox.run_secdev(
        "site",
        "setup",
        "--trust",
        account.fingerprint,
        "--ssh",
        copy_user_ssh_config(sandbox, account),
    )


def copy_user_ssh_config(sandbox, account):
    """Return the ssh command. The project's user may not be able to read `account`'s files."""
    directory = sandbox.directory / "own-ssh"
    for name in ("own_key", "known_hosts", "ssh_config"):
        text = (
            (account.directory / name).read_text().replace(str(account.directory), str(directory))
        )
        sandbox.write(directory / name, text).chmod(0o600)
    return f"ssh -F {directory}/ssh_config"


def _define_lean_image(sandbox):
    """einstein without the packages of latex and newton, which take minutes to copy."""
    parent, directory = "base", sandbox.directory / "config/secdev/images"
    for image in map(find_image, ("newton", "einstein")):
        source, name = image.manifests[-1], f"lean-{image.name}"
        content = load_mapping(source.path)
        manifest_content = {
            key: content[key] for key in ("code", "commands", "services", "extensions")
        }
        sandbox.write(
            directory / f"{name}.yaml", yaml.safe_dump({"parent": parent, **manifest_content})
        )
        installers = shutil.ignore_patterns("*.lock", "setup.sh")
        shutil.copytree(source.directory, directory / name, symlinks=True, ignore=installers)
        parent = name
    sandbox.run_secdev("build", parent)
    return parent


@contextmanager
def open_site_project(host, account, label=None, **changes):
    """An einstein project on the test bed. With a label it has a plan; keywords change the
    manifest.

    On other hosts than the main one it has a lean image, so use `sandbox.image` for "einstein".
    """
    host.ensure_image("mounter")
    is_lean = host != hosts.get_main_host()
    with (
        hosts.grant_fuse_access(host),
        open_project(host, "base" if is_lean else "einstein") as sandbox,
    ):
        if is_lean:
            sandbox.image = _define_lean_image(sandbox)
        set_up_site(sandbox, account, **changes)
        if label:
            sandbox.write(".plan/PLAN.md", render_plan(label))
        yield sandbox
