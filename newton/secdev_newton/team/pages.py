"""The Markdown pages in team/, which are generated from the team's state."""

import hashlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from secdev.common.storage import write_atomically
from secdev_newton import scaffold
from secdev_newton.record import files
from secdev_newton.team.state import DIRECTORY
from secdev_newton.team.status import SHORT_HASH_LENGTH, Team

_FOOTER = "\n<!-- Written by research-team; change it through that command. "


def _render_page(name: str, team: Team, **values: object) -> str:
    return scaffold.render_template(
        f"team/pages/{name}.md.j2", team=team, short_hash_length=SHORT_HASH_LENGTH, **values
    )


def format_trends(team: Team, name: str, max_round: int = sys.maxsize) -> dict[str, str]:
    """Each criterion's scores over the rounds, such as "2 → 3 → 5"."""
    reviews = [review for review in team.list_reviews(name) if review.round <= max_round]
    return {
        key: " → ".join(str(review.scores.get(key, "-")) for review in reviews)
        for key in (reviews[-1].scores if reviews else ())
    }


def render_overview(team: Team) -> str:
    return _render_page("README", team, format_trends=format_trends)


def render_deliverable(
    team: Team, name: str, results: Sequence[object] = (), untraced: Sequence[object] = ()
) -> str:
    values = {"trend": format_trends(team, name), "results": results, "untraced": untraced}
    return _render_page("deliverable", team, deliverable=team.get_deliverable(name), **values)


def render_rubric(team: Team) -> str:
    return _render_page("rubric", team)


def describe_deliverable(team: Team, name: str) -> dict[str, Any]:
    state, why = team.get_status(name)
    return {
        "name": name,
        "phase": team.get_deliverable(name).phase,
        "state": state,
        "why": why,
        "hash": team.get_hash(name),
        "files": team.list_files(name),
        "cards": [
            Path(card).stem for last in team.list_submissions(name)[-1:] for card in last.cards
        ],
        "criteria": msgspec.to_builtins(team.get_criteria(name)),
        "reviews": msgspec.to_builtins(team.list_reviews(name)),
        "open_requests": msgspec.to_builtins(team.list_open_requests(name)),
    }


def render_pages(team: Team) -> dict[str, str]:
    texts = {
        "README.md": render_overview(team),
        "assignments.md": _render_page("assignments", team),
        "rubric.md": render_rubric(team),
    }
    for holder in {task.holder for task in team.state.tasks} - {""}:
        texts[f"teammate-{holder}.md"] = _render_page("teammate", team, holder=holder)
    for review in team.state.reviews:
        if review.deliverable in team.deliverables:
            trend = format_trends(team, review.deliverable, review.round)
            texts[f"review-{review.round}.md"] = _render_page(
                "review", team, review=review, trend=trend
            )
    return texts


def _append_checksum(text: str) -> str:
    return f"{text}{_FOOTER}{hashlib.sha256(files.encode_text(text)).hexdigest()[:8]} -->\n"


def write_pages(root: Path, texts: dict[str, str]) -> None:
    """A page whose checksum shows a manual edit is kept beside the new one."""
    for name, text in texts.items():
        path, new_text = root / DIRECTORY / name, _append_checksum(text)
        if (old_text := files.read_text(path)) == new_text:
            continue
        if old_text and old_text != _append_checksum(old_text.rpartition(_FOOTER)[0]):
            backup_path = path.rename(path.with_name(f"{name}.edited-{os.urandom(3).hex()}"))
            print(f"{name} was edited by hand. That text is now in {backup_path}.", file=sys.stderr)
        write_atomically(path, files.encode_text(new_text), mode=0o444)
