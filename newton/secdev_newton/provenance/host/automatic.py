"""Replaying the cheap chains behind new claims, under an unattended contract."""

import re

from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.features.agents import notices
from secdev_newton.provenance.host.budget import resolve_timeout
from secdev_newton.provenance.host.session import ReplayContext, open_session

MAX_RECORDED_SECONDS = 60  # of the unconfirmed runs behind one entry's claims
TIMEOUT_SECONDS = 300
_FAILURE_NOTICE = (
    "A replay did not reproduce the evidence for the claim in entry {0}. Run "
    "`research-reproduce {0}` for the reason, then fix the cause or withdraw the claim."
)
_PLAIN_ID = re.compile(r"\w[\w-]{0,63}", re.ASCII)  # the notice becomes a prompt


def replay_claim(context: ReplayContext, entry_id: str) -> None:
    try:
        if _PLAIN_ID.fullmatch(entry_id) and _find_failure(context, entry_id):
            notices.notify_agent(context.project, _FAILURE_NOTICE.format(entry_id))
    except (SecdevError, OSError) as error:
        context.check_cancelled()
        log.warning("the claim in entry %s was not replayed: %r", entry_id, error)


def _find_failure(context: ReplayContext, entry_id: str) -> bool:
    timeout_seconds = min(TIMEOUT_SECONDS, resolve_timeout(None, is_user=False))
    with open_session(context, timeout_seconds) as session:
        claims = [
            claim
            for claim in session.catalog.claims
            if claim.entry_id == entry_id and not claim.is_withdrawn
        ]
        targets = [target for target in session.selector.select_evidence(claims) if target.run]
        if not targets:
            return False
        session.take_snapshot()
        chain = session.plan_chain(targets)
        durations = (max(0, run.ended - run.started) for run in chain.list_pending_runs())
        if sum(durations) > MAX_RECORDED_SECONDS:
            return False
        return any(result.status == "failed" for result in session.replay_targets(targets, chain))
