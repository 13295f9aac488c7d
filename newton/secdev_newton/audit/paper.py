"""The paper contract as a check. Its parser is slow to import, so the imports are lazy."""

import re
from collections.abc import Iterator

from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.record import files
lazy from secdev_newton.paper import outline
lazy from secdev_newton.paper.rules import Paper
lazy from secdev_newton.team import config
lazy from secdev_newton.team.guest.transaction import load_team
lazy from secdev_newton.team.status import DeliverableState


def check_paper_contract(context: AuditContext) -> Iterator[Finding]:
    """also check the structure of paper/ against its outline"""
    root = context.root
    if not config.has_team(root):
        outline_comment = re.search(
            r"^%\s*outline:\s*(\S+)", files.read_text(root / outline.MAIN), re.I | re.M
        )
        selected_outline = outline.load_outline(
            root, outline_comment[1] if outline_comment else outline.DEFAULT
        )
        yield from Paper(context, selected_outline).list_findings()
        return
    team = load_team(root)
    yield from Paper(context, team.outline).list_findings()
    for name, deliverable in team.deliverables.items():
        if (
            deliverable.phase_config.kind == "key-sentences"
            and team.get_status(name).state != DeliverableState.ACCEPTED
        ):
            message = "The key sentences are not accepted."
            yield Finding(outline.KEY_SENTENCES, 1, message, team.get_status(name).why)
