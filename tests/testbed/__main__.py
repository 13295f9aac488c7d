"""`python -m tests.testbed up [--accounting] | down`, as `invoke testbed` calls it."""

import shutil

from secdev.common import console
from secdev.engine.selection import find_engine
from secdev.guest.command import Parser, entry_point
from secdev.sandbox.project import get_state_root
from secdev_einstein.host.admin.setup import SiteSetup
from secdev_einstein.host.site_file import load_site
from tests.testbed.cluster import Cluster


@entry_point
def main():
    parser = Parser("invoke testbed", "A small real cluster.", "invoke testbed up")
    parser.add_argument("action", choices=("up", "down"))
    parser.add_argument("--accounting", action="store_true", help="run slurmdbd, for sacct")
    arguments = parser.parse_args()
    get_state_root().mkdir(parents=True, exist_ok=True, mode=0o700)
    cluster = Cluster(find_engine(), get_state_root() / "testbed")
    manifest = cluster.directory / "site.yaml"
    if manifest.exists():
        shutil.rmtree(load_site(manifest).directory, ignore_errors=True)
    cluster.remove_container()
    if arguments.action == "down":
        return
    cluster.start_container(accounting=arguments.accounting)
    account = cluster.add_account("researcher")
    manifest.write_text(account.render_manifest())
    SiteSetup(
        load_site(manifest),
        lambda _, fingerprint: fingerprint == account.fingerprint,
        account.ssh_command,
    ).install_key()
    console.print_result(f"Log in as its user with: {account.ssh_command} testbed")
    console.print_result(f"For einstein, set SECDEV_SITE to:\n{manifest}")


main()
