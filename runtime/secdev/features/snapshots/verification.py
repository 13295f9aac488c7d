"""Checking that every stored version can be read back."""

from secdev.common.text import abbreviate_list, escape_line, format_count
from secdev.features.snapshots import losses, session
from secdev.features.snapshots.history import IS_FILE
from secdev.features.snapshots.scope import format_key
from secdev.features.snapshots.summary import get_store_directory
from secdev.plugins import CheckResult
from secdev.sandbox.project import Project

_CHECK_NAME = "snapshot store"
_MISSING = f"{IS_FILE} AND digest IS NOT NULL AND digest NOT IN (SELECT digest FROM content)"


def verify_store(project: Project) -> list[CheckResult]:
    """Damaged content is dropped, and stored again where the project still has it."""
    if not (directory := get_store_directory(project)).exists():
        return []
    with session.open_history(project) as history:
        if (problem := history.database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            hint = f"Restore what you need with `secdev restore --to`, then move {directory} away."
            return [CheckResult(_CHECK_NAME, "fail", f"Its index is damaged: {problem}", hint)]
        history.content.discard_damaged_content()
        if not (damaged_count := len(list(history.select_versions(_MISSING)))):
            return [CheckResult(_CHECK_NAME, "ok", "Every stored version has its SHA-256.")]
        history.database.execute(
            f"UPDATE versions SET fingerprint = 1 WHERE ended IS NULL AND {_MISSING}"
        )
        history.collect_garbage()
        session.capture_present(history, "repair")
        paths = sorted(
            {escape_line(format_key(version.key)) for version in history.select_versions(_MISSING)}
        )
        history.database.execute(f"UPDATE versions SET digest = NULL WHERE {_MISSING}")
        losses.publish_summary(history)
    detail = f"{format_count(damaged_count, 'stored version')} could not be read back."
    if not paths:
        return [
            CheckResult(
                _CHECK_NAME,
                "warn",
                f"{detail} All were stored again from the project.",
                "Check the disk.",
            )
        ]
    return [
        CheckResult(
            _CHECK_NAME,
            "fail",
            f"{detail} Earlier versions are lost of {abbreviate_list(paths)}.",
            "Check the disk.",
        )
    ]
