"""Mounts the credential store and the notices, and lists the agents in `secdev status`."""

from pathlib import Path

from secdev.common.storage import create_directory
from secdev.features.agents import notices
from secdev.features.agents.token import publish_claude_token
from secdev.plugins import Extension, Mount, Requirements, StatusSection
from secdev.protocol.agents import paths
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project, get_state_root
lazy from secdev.protocol.agents.roster import AgentSummary, read_roster
lazy from secdev.protocol.agents.states import AgentState

_MAX_AGENTS_IN_SUMMARY = 4


def get_credential_store(project: Project, options: Options) -> Path:
    """Return the directory to which the CLIs in the sandbox write their credentials.

    The host's own are never copied: a token refresh in one copy would invalidate the other.
    """
    return (project.state if options.sign_in == "project" else get_state_root()) / "credentials"


def load_roster(project: Project) -> list[AgentSummary]:
    return read_roster(project.home, project.guest_directory, project.root)


class AgentExtension(Extension):
    def prepare_start(self) -> list[str]:
        store = get_credential_store(self.project, self.options)
        is_upgrade = not store.exists() and (self.project.home / ".secdev").exists()
        for mount in self.get_requirements().mounts:
            create_directory(mount.source, mode=0o700)
        store.chmod(0o700)  # a sandbox can change the mode of the shared store
        publish_claude_token(self.project)
        if is_upgrade and self.options.sign_in == "project":
            return [
                "This project's agents now have a sign-in of their own. The one that projects "
                "shared is kept: to use it, pass --sign-in shared."
            ]
        return []

    def get_requirements(self) -> Requirements:
        store = get_credential_store(self.project, self.options)
        mounts = (
            Mount(store, paths.CREDENTIAL_STORE, writable=True),
            Mount(notices.get_notice_directory(self.project), paths.NOTICE_DIRECTORY),
        )
        environment = {
            "CLAUDE_SECURESTORAGE_CONFIG_DIR": str(paths.CREDENTIAL_STORE),
            paths.SCOPE_VARIABLE: self.options.sign_in,
            "IS_SANDBOX": "1",  # or Claude Code refuses to skip permissions for root
        }
        return Requirements(mounts, environment)

    def get_status(self, running: bool) -> StatusSection:
        agents = load_roster(self.project)
        ranks = {AgentState.NEEDS_USER: -1, AgentState.ENDED: 1}
        by_urgency = sorted(agents, key=lambda agent: ranks.get(agent.state, 0))
        summaries = [agent.format_summary() for agent in by_urgency[:_MAX_AGENTS_IN_SUMMARY]]
        if len(agents) > _MAX_AGENTS_IN_SUMMARY:
            summaries.append(f"{len(agents) - _MAX_AGENTS_IN_SUMMARY} more agents")
        lines = tuple(line for agent in by_urgency for line in agent.format_lines())
        data = [agent.to_json() for agent in agents]
        pending = any(agent.is_unfinished for agent in agents)
        return StatusSection("agents", data, lines, "; ".join(summaries), pending)
