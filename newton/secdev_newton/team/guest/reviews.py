"""Scores, requests, sign-offs and the rubric. Call each function inside `open_transaction`."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from secdev.common.errors import SecdevError
from secdev_newton.team.config import LEAD
from secdev_newton.team.guest.transaction import require_role, require_text
from secdev_newton.team.state import Criterion, Request, Review, Rubric, Signature
from secdev_newton.team.status import DeliverableState, Team

SCORE_RANGE = range(1, 6)
Pairs = Sequence[tuple[str, str]]


def _reject_author(team: Team, name: str, agent: str) -> None:
    """The role check normally suffices, but the roster may have changed since the submission."""
    if agent in {submission.by for submission in team.list_submissions(name)}:
        raise SecdevError(f"{agent} is an author of {name}.", "Let another agent review it.")


def _add_request(team: Team, name: str, agent: str, text: str, criterion: str = "") -> Request:
    last_round = max((review.round for review in team.list_reviews(name)), default=0)
    number, text = len(team.state.requests) + 1, require_text(text, "request")
    team.state.requests.append(Request(f"R{number}", name, agent, text, criterion, last_round))
    return team.state.requests[-1]


def add_review(
    team: Team,
    name: str,
    expected_hash: str,
    scores: Pairs,
    requests: Pairs,
    request_ids_to_close: Sequence[str],
) -> Review:
    lead = require_role(team, [LEAD], "score")
    team.require_state(name, "scored", DeliverableState.TO_SCORE)
    team.check_hash(name, expected_hash)
    _reject_author(team, name, lead)
    criteria = team.get_criteria(name)
    hint = f"Give one score from 1 to 5 for each of: {', '.join(criteria)}."
    for key, _ in (*scores, *requests):
        if key not in criteria:
            raise SecdevError(f"{key!r} is no criterion for {name}.", hint, exit_status=2)
    for key in criteria:
        values = [value for scored_key, value in scores if scored_key == key]
        if len(values) != 1 or values[0] not in map(str, SCORE_RANGE):
            raise SecdevError(f"{key} does not have one valid score.", hint, exit_status=2)
    review = Review(
        round=len(team.state.reviews) + 1,
        deliverable=name,
        by=lead,
        hash=team.get_hash(name),
        submission_count=len(team.list_submissions(name)),
        rubric_version=len(team.state.rubrics),
        scores={key: int(dict(scores)[key]) for key in criteria},
    )
    team.state.reviews.append(review)
    for request_id in request_ids_to_close:
        close_request(team, request_id)
    for key, text in requests:
        _add_request(team, name, lead, text, key)
    requested_criteria = {request.criterion for request in team.list_open_requests(name)}
    if unexplained := [
        key for key in team.list_failed_criteria(review) if key not in requested_criteria
    ]:
        raise SecdevError(
            f"{unexplained[0]} is below its threshold, and nothing is requested.",
            f'Say what to change, and where: --request "{unexplained[0]}=TEXT"',
        )
    return review


def request_change(team: Team, name: str, text: str) -> Request:
    allowed_roles = [*team.config.list_critics(*team.get_deliverable(name).phase_config.by), LEAD]
    return _add_request(
        team, name, require_role(team, allowed_roles, f"request changes to {name}"), text
    )


def close_request(team: Team, request_id: str) -> Request:
    """Only the role that made a request may close it."""
    for request in team.state.requests:
        if request.id == request_id.upper() and not request.closed_by:
            role = team.config.get_role(request.by) or LEAD  # the roster may have changed
            request.closed_by = require_role(team, [role], f"close {request.id}")
            return request
    raise SecdevError(
        f"There is no open request {request_id}.", "`research-team status` lists them."
    )


def sign_deliverable(
    team: Team, name: str, expected_hash: str, note: str, supporting: Sequence[str]
) -> None:
    critics = team.config.list_critics(*team.get_deliverable(name).phase_config.by)
    critic = require_role(team, critics, f"sign {name} off")
    team.require_state(name, "signed off", DeliverableState.TO_SIGN)
    team.check_hash(name, expected_hash)
    _reject_author(team, name, critic)
    for request in team.list_open_requests(name):
        raise SecdevError(
            f"{request.id} is still open: {request.text}",
            f"If it is met, run `research-team close {request.id}`; if not, request it again.",
        )
    supported_cards = {Path(card).name.removesuffix(".yaml") for card in supporting}
    cards = [Path(card).stem for card in team.list_submissions(name)[-1].cards]
    if missing_cards := [card for card in cards if card not in supported_cards]:
        raise SecdevError(
            f"A sign-off covers these cards too: {' '.join(missing_cards)}",
            "Read them with `research-cite show`. Name each after --supports if its quotation "
            "supports the claim; if not, request a change.",
        )
    team.state.signatures.append(
        Signature(name, critic, team.get_hash(name), require_text(note, "note"))
    )


def change_rubric(
    team: Team,
    key: str,
    reason: str,
    *,
    text: str | None,
    threshold: int | None,
    scope: list[str] | None,
    drop: bool,
) -> None:
    lead = require_role(team, [LEAD], "change the rubric")
    old_criteria = team.state.rubrics[-1].criteria
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", key):
        raise SecdevError(
            f"{key!r} cannot name a criterion.", "Use small letters, digits and dashes."
        )
    if key not in old_criteria and (drop or not text):
        raise SecdevError(f"There is no criterion {key}.", "To add it, define it with --text.")
    for name in scope or ():
        if not any(item.matches_any([name]) for item in team.deliverables.values()):
            raise SecdevError(
                f"There is no phase or section {name}.", "See `research-team status`."
            )
    base = old_criteria.get(key, Criterion("", 4))
    changed = replace(
        base,
        text=base.text if text is None else require_text(text, "definition"),
        threshold=threshold or base.threshold,
        scope=base.scope if scope is None else scope,
    )
    new_criteria = old_criteria | {key: changed}
    if drop:
        del new_criteria[key]
    if new_criteria == old_criteria:
        raise SecdevError("That changes nothing.", "Give --text, --threshold, --scope or --drop.")
    team.state.rubrics.append(Rubric(lead, require_text(reason, "reason"), new_criteria))
    if without_criteria := [name for name in team.deliverables if not team.get_criteria(name)]:
        raise SecdevError(
            f"{without_criteria[0]} would have no criterion left.", "Add another first."
        )
