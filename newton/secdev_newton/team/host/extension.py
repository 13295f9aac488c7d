"""The team's hooks for `secdev status` and `secdev plan edit`. Its imports are lazy."""

from secdev.common.errors import SecdevError
from secdev.common.text import format_count
from secdev.plugins import Extension, StatusSection
from secdev.protocol import layout
from secdev.protocol.plan_header import parse_header
lazy from secdev_newton.paper import outline
lazy from secdev_newton.team import config
lazy from secdev_newton.team.status import DeliverableState, Team


class TeamExtension(Extension):
    def get_status(self, running: bool) -> StatusSection | None:
        if not (self.project.root / layout.PLAN_DIRECTORY / "ROLES.md").exists():
            return None

        try:
            if not config.has_team(self.project.root):
                return None
            team = Team(self.project.root)
            states = {name: team.get_status(name).state for name in team.deliverables}
        except (SecdevError, OSError) as error:  # the rest of the status must still show
            return StatusSection(
                "team", {"trouble": str(error)}, (str(error),), "the team cannot work"
            )
        templates = {
            DeliverableState.TO_APPROVE: "{0} awaits your signature: secdev approve {0}",
            DeliverableState.HALTED: "The review of {0} has halted: secdev approve {0} --retry",
        }
        lines = tuple(
            templates[state].format(name) for name, state in states.items() if state in templates
        )
        brief = f"{format_count(len(lines), 'deliverable')} for you" if lines else ""
        return StatusSection("team", {"deliverables": states}, lines, brief, pending=bool(lines))

    def validate_user_file(self, name: str, content: bytes) -> None:
        if name == "ROLES.md" and (header := parse_header(content, name)):
            team_config = config.decode_config(header)
            config.build_deliverables(
                team_config, outline.load_outline(self.project.root, team_config.outline)
            )
