"""The site's part in a start, in `secdev status` and in `secdev doctor`."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev.common.storage import load_struct, rename_durably, save_struct
from secdev.plugins import CheckResult, Extension, Mount, Requirements, StatusSection
from secdev.sandbox.spec import list_user_mounts
from secdev_einstein.common import home_paths
from secdev_einstein.host import site_file
from secdev_einstein.host.binding import SiteBinding
lazy from secdev.common.schema import decode_message
lazy from secdev.engine.selection import find_engine
lazy from secdev.images import store
lazy from secdev.images.manifest import find_image
lazy from secdev.sandbox.daemon_client import send_request
lazy from secdev.sandbox.path_mapping import PathMapping, StateEdit
lazy from secdev_einstein.common.site_models import SiteState, SiteStateRequest
lazy from secdev_einstein.host.admin.checks import check_site
lazy from secdev_einstein.host.records import MounterRecord


class SiteExtension(Extension):
    def prepare_start(self) -> list[str]:
        binding = SiteBinding(self.project)
        writable = [mount.source for mount in list_user_mounts(self.options) if mount.writable]
        site = binding.bind_site(binding.find_manifest(writable))
        home_paths.get_mount_root(self.project).mkdir()
        lines = self._create_mount_point()
        if not site:
            return [*lines, str(site_file.NoSiteError())]
        _ensure_mounter_image(binding)
        if not site.key_path.exists():
            lines.append(f"The site {site.name} has no key yet. Run `secdev site setup`.")
        return lines + _describe_label_change(binding)

    def get_requirements(self) -> Requirements:
        return Requirements(
            mounts=(Mount(home_paths.get_mount_root(self.project), home_paths.GUEST_MOUNT_ROOT),)
        )

    def plan_move(self, mapping: PathMapping) -> Iterator[StateEdit]:
        return mapping.translate_field(SiteBinding(self.project).site_path, "source")

    def describe_drift(self) -> str | None:
        return "has outdated site settings" if SiteBinding(self.project).is_outdated() else None

    def get_status(self, running: bool) -> StatusSection | None:
        binding = SiteBinding(self.project)
        site = binding.load_site()
        if not site:
            return None
        state = SiteState()
        if running:
            with suppress(OSError, SecdevError):  # the running image may not be einstein
                response = send_request(self.project, SiteStateRequest())
                state = decode_message(response, SiteState, "The site's state")
        hosts = (role + " (connected)" * (role in state.connected_roles) for role in site.hosts)
        summary = f"{site.name}: {', '.join(hosts)}"
        summary += f"; ~/remote/{state.mounted_label}" if state.mounted_label else ""
        needs_user = any(state.errors.values())
        data = {
            "name": site.name,
            "manifest": str(site.source),
            "label": binding.load_bound_label(),
            "connected": state.connected_roles,
            "mounted": state.mounted_label,
            "troubles": list(state.errors),
            "needs_human": needs_user,
        }
        brief = "the site needs you" if needs_user else "site unreachable" if state.errors else ""
        lines = (summary, *state.errors, *_describe_label_change(binding))
        return StatusSection("site", data, lines, brief)

    def run_checks(self) -> Iterator[CheckResult]:
        binding = SiteBinding(self.project)
        try:
            manifest_path = binding.find_manifest()
            site = site_file.load_site(manifest_path) if manifest_path else None
        except SecdevError as error:
            yield CheckResult("site", "fail", error.message, error.hint)
            return
        if not site:
            yield CheckResult("site", "ok", "None, and only einstein needs one: secdev site setup")
            return
        yield CheckResult("site", "ok", str(site.source))
        yield from check_site(site, binding.directory)

    def _create_mount_point(self) -> list[str]:
        """Move aside what the agent left there: the engine would follow a link, or hide files."""
        path, lines = self.project.home / home_paths.GUEST_MOUNT_ROOT.name, []
        if path.is_symlink() or (path.exists() and (not path.is_dir() or os.listdir(path))):
            backup_path = path.with_name(f"{path.name}.{time.time_ns()}")
            rename_durably(path, backup_path)
            lines.append(f"~/{path.name} inside was in the way, and is now ~/{backup_path.name}.")
        path.mkdir(exist_ok=True)
        return lines


def _ensure_mounter_image(binding: SiteBinding) -> None:
    """Build here, where the user sees progress. The daemon rebuilds an image that was removed."""
    image, record_path = find_image(home_paths.MOUNTER_IMAGE), binding.directory / "mounter.json"
    expected = MounterRecord(store.get_reference(image), os.environ.get("SECDEV_ENGINE"))
    if load_struct(record_path, MounterRecord) != expected:
        store.ensure_image(find_engine(), image)
        save_struct(record_path, expected, sync=False)


def _describe_label_change(binding: SiteBinding) -> list[str]:
    with suppress(SecdevError):  # the plan extension reports an invalid header
        bound, planned = binding.load_bound_label(), binding.read_planned_label()
        if bound and planned and bound != planned:
            return [f"The remote directory is still {bound}. To use {planned}: secdev site adopt"]
    return []
