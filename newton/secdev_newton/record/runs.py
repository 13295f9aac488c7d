"""The entries of `research-run`: whether a run is alive, and recording its end exactly once."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev_newton.record import files, locks, log
from secdev_newton.record.entry import Entry, compute_checksum
from secdev_newton.record.run_journal import RunJournal, RunResult

_INTERRUPTED_RESULT = RunResult(
    "killed: the run ended together with its recorder, as when the sandbox stops; "
    "exit status and duration are unknown"
)


def hold_run_lock(root: Path, entry_id: str) -> AbstractContextManager[None]:
    """Mark the run as alive. Hold this from before the entry is written until it is closed."""
    return locks.hold_marker(root, entry_id)


def is_run(entry: Entry) -> bool:
    return entry.get("Output").startswith(f"{files.RUNS}/")


def is_alive(root: Path, entry: Entry) -> bool:
    return is_run(entry) and locks.is_marked(root, entry.id)


def _apply_result(entry: Entry, result: RunResult) -> Entry:
    if result.exit_status == 0 and entry.steps:
        entry = entry.with_ticked(0)
    if not entry.get("Next"):
        entry = entry.with_value("Next", "find the cause" if result.exit_status else "none")
    return entry.with_value("Outcome", result.outcome).with_fields(result.details)


def record_result(root: Path, opening_entry: Entry, result: RunResult) -> Entry:
    """Close the run's entry, or restore it from `opening_entry` if it was reverted. Idempotent."""
    closed_entry = log.close_once(root, opening_entry, lambda entry: _apply_result(entry, result))
    if result.exit_status is not None and closed_entry.get("Exit status") != str(
        result.exit_status
    ):
        # Someone else closed the entry without the result, and closed entries never change.
        correction = opening_entry.with_value(
            "Id", compute_checksum(f"correction of {opening_entry.id}")[:8]
        )
        correction = correction.with_fields([("Corrects", opening_entry.id)])
        closed_entry = log.close_once(root, correction, lambda entry: _apply_result(entry, result))
    with suppress(OSError):  # the journal file stays pending, and the next call archives it
        RunJournal(root, opening_entry.id).archive(result)
    return closed_entry


def _reconcile_run(root: Path, entry_id: str, open_entry: Entry | None) -> None:
    """Record a run whose recorder has exited."""
    journal = RunJournal(root, entry_id)
    journaled_entry, result = journal.read_pending()
    if opening_entry := journaled_entry or open_entry:
        record_result(
            root, opening_entry, result or journal.find_archived_result() or _INTERRUPTED_RESULT
        )
    else:  # the recorder died while it created the journal file, or another reader was faster
        journal.path.unlink(missing_ok=True)


def close_ended_runs(root: Path, open_entries: list[Entry]) -> bool:
    """Record the end of runs that could not record it themselves. Return whether there were any."""
    open_runs = {e.id: e for e in open_entries if is_run(e) and not e.list_format_errors()}
    entry_ids = dict.fromkeys([*open_runs, *RunJournal.list_pending_ids(root)])
    # Test the lock first: only after it is released is the journal final.
    ended_ids = [entry_id for entry_id in entry_ids if not locks.is_marked(root, entry_id)]
    for entry_id in ended_ids:
        # If the project is read-only or full, the next call retries.
        with suppress(SecdevError, OSError):
            _reconcile_run(root, entry_id, open_runs.get(entry_id))
    return bool(ended_ids)


def close_interrupted_runs(root: Path) -> log.Log:
    """Call `close_ended_runs`, and return the log."""
    current_log = log.Log.read(root)
    return log.Log.read(root) if close_ended_runs(root, current_log.open_entries) else current_log
