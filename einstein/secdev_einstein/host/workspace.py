"""A project's connections to its site, which the daemon's services share."""

import functools

from secdev.common.rpc import Message
from secdev.sandbox.project import Project
from secdev_einstein.host.binding import SiteBinding
from secdev_einstein.host.connection import SshConnection
from secdev_einstein.host.remote_host import RemoteHost, RemotePaths
from secdev_einstein.host.site import Site
from secdev_einstein.host.site_file import NoSiteError


class Workspace:
    def __init__(self, project: Project, site: Site) -> None:
        self.site = site
        self.binding = SiteBinding(project)
        self.hosts = {
            role: RemoteHost(SshConnection(site, host, self.binding.directory), self._claim_label)
            for role, host in site.hosts.items()
        }

    def get_host(self, role: str) -> RemoteHost:
        return self.hosts[self.site.get_host(role).role]

    @property
    def home_host(self) -> RemoteHost:
        return self.hosts[self.site.home_host.role]

    def inspect_label(self, label: str) -> Message:
        """Return the label's `holder`, its `directory`, and whether that `has_files`."""
        return self._call_claim(self.home_host, label, "inspect")

    def adopt_label(self, label: str) -> None:
        self._call_claim(self.home_host, label, "adopt")
        self.binding.bind_label(label)

    def close(self) -> None:
        """Close the connections that can be reopened without the user."""
        for remote in self.hosts.values():
            if remote.host.login == "key":
                remote.connection.close()

    def _claim_label(self, remote: RemoteHost) -> RemotePaths:
        label = self.binding.get_label()
        paths = self._call_claim(remote, label, "claim")
        if not self.binding.load_bound_label():
            for other_remote in self.hosts.values():
                other_remote.clear_refusal()  # it concerned the plan's previous label
        self.binding.bind_label(label)
        return RemotePaths(**paths, token=self.binding.get_identity()["token"])

    def _call_claim(self, remote: RemoteHost, label: str, mode: str) -> Message:
        roots = {key: remote.installation[key] for key in ("projects", "scratch")}
        request = {"label": label, "mode": mode, "holder": self.binding.get_identity()}
        return remote.call_program("claim", roots | request)


@functools.cache
def get_workspace(project: Project) -> Workspace:
    """Raise NoSiteError if the project has no site. This opens no connection."""
    site = SiteBinding(project).load_site()
    if not site:
        raise NoSiteError()
    return Workspace(project, site)
