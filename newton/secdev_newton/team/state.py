"""The team's stored state, in team/ledger.json, and the user's approvals, in .plan/approvals/."""

import json
import time
from pathlib import Path

import msgspec
from msgspec import field

from secdev.common import safe_path
from secdev.common.errors import SecdevError, StoredDataError, ValidationError
from secdev.common.schema import decode_message, decode_settings
from secdev.common.storage import create_directory, write_atomically
from secdev.common.yaml_file import load_mapping
from secdev.protocol import layout
from secdev_newton.paper.outline import check_format
from secdev_newton.scaffold import TEMPLATES

DIRECTORY = "team"
STATE_FILE = f"{DIRECTORY}/ledger.json"
LISTING_DIRECTORY = f"{DIRECTORY}/data"  # DIGEST.json: the digests of a deliverable's bulk data
APPROVALS_DIRECTORY = f"{layout.PLAN_DIRECTORY}/approvals"
MAX_BYTES = 16 * 1024**2
_RESTORE_HINT = "Restore it from git."


def format_current_time() -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    """Saving would drop an unknown field, so loading rejects it."""


class Task(_Record):
    id: str
    text: str
    deliverable: str
    role: str
    state: str = "open"  # then claimed, and done or stopped
    holder: str = ""
    spawned: bool = False  # the holder was spawned for this task, and ends with it
    blockers: str = ""
    output: str = ""
    stop_reason: str = field(default="", name="verdict")  # who stopped it, and why


class Criterion(_Record):
    text: str
    threshold: int
    scope: list[str] = []


class Rubric(_Record):
    by: str
    reason: str = field(name="why")
    criteria: dict[str, Criterion]
    time: str = field(default_factory=format_current_time)


class Submission(_Record):
    """Content that has passed its gate."""

    deliverable: str
    by: str
    hash: str
    files: dict[str, str]  # each covered file, with the prefix of its own hash
    cards: list[str]
    task: str = ""
    withdrawn: bool = False
    time: str = field(default_factory=format_current_time)


class Review(_Record):
    round: int
    deliverable: str
    by: str
    hash: str
    submission_count: int = field(name="submissions")  # of the deliverable, at review time
    rubric_version: int = field(name="rubric")
    scores: dict[str, int]
    time: str = field(default_factory=format_current_time)


class Request(_Record):
    id: str
    deliverable: str
    by: str
    text: str
    criterion: str = ""
    round: int = 0
    closed_by: str = ""


class Signature(_Record):
    deliverable: str
    by: str
    hash: str
    note: str = ""
    time: str = field(default_factory=format_current_time)


class TeamState(_Record):
    format: int
    rubrics: list[Rubric]
    tasks: list[Task] = []
    submissions: list[Submission] = []
    reviews: list[Review] = []
    requests: list[Request] = []
    signatures: list[Signature] = []


class Approval(_Record):
    """The user's signature on a hash, or a reset of the round count of a halted review loop."""

    format: int
    deliverable: str
    by: str
    hash: str = ""
    after_round: int = 0  # rounds up to this one do not count
    time: str = field(default_factory=format_current_time)


def _load_file[T: (TeamState, Approval)](root: Path, name: str, schema: type[T]) -> T | None:
    """The agent can write team/, so the file is opened without following links."""
    try:
        document = json.loads(safe_path.read_file(root, name, MAX_BYTES))
        if isinstance(document, dict):  # first, since a later format may have other fields
            check_format(document.get("format", 1))
        return decode_message(document, schema, "Its content")
    except FileNotFoundError:
        return None
    except ValidationError as error:
        hint = error.hint or _RESTORE_HINT
        raise StoredDataError(f"{name} cannot be read: {error.message}", hint) from None
    except (OSError, ValueError, RecursionError) as error:
        raise StoredDataError(f"{name} cannot be read: {error}.", _RESTORE_HINT) from None


def load_state(root: Path) -> TeamState:
    state = _load_file(root, STATE_FILE, TeamState)
    if state is None:
        default = load_mapping(TEMPLATES / "team" / "rubric.yaml")
        criteria = decode_settings(default, dict[str, Criterion], "rubric.yaml")
        return TeamState(1, [Rubric("secdev", "The default.", criteria)])
    versions = range(1, len(state.rubrics) + 1)
    if not versions or not all(
        review.rubric_version in versions
        and review.scores
        and {*review.scores.values()} <= {1, 2, 3, 4, 5}
        for review in state.reviews
    ):
        raise StoredDataError(f"{STATE_FILE} has a review without rubric or scores.", _RESTORE_HINT)
    return state


def load_approvals(root: Path) -> list[Approval]:
    names = (
        f"{APPROVALS_DIRECTORY}/{path.name}"
        for path in sorted((root / APPROVALS_DIRECTORY).glob("*.json"))
    )
    return [approval for name in names if (approval := _load_file(root, name, Approval))]


def save_state(root: Path, state: TeamState) -> None:
    _write_file(root, STATE_FILE, state)


def save_approval(root: Path, approval: Approval) -> None:
    """Each approval has its own file, so that writers need no lock."""
    suffix = approval.hash[:16] or f"after-round-{approval.after_round}"
    _write_file(root, f"{APPROVALS_DIRECTORY}/{approval.deliverable}-{suffix}.json", approval)


def _write_file(root: Path, name: str, record: TeamState | Approval) -> None:
    text = json.dumps(msgspec.to_builtins(record), indent=1) + "\n"
    if len(text) > MAX_BYTES:
        raise SecdevError(
            f"{name} would be over 16 MiB.", "Put long output in a file, and name that."
        )
    create_directory((root / name).parent)
    write_atomically(root / name, text, mode=0o444)
