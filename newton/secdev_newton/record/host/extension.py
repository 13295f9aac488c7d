"""The record's hooks for `secdev status` and `secdev clean`."""

from secdev.common.errors import SecdevError
from secdev.plugins import Extension, StatusSection
from secdev_newton.record.host.paths import get_database_path
lazy from secdev_newton.record import files
lazy from secdev_newton.record.host import project_files, reconciliation, reports
lazy from secdev_newton.record.host.store import open_store


class RecordExtension(Extension):
    def get_status(self, running: bool) -> StatusSection | None:
        if not get_database_path(self.project).exists():
            return None
        try:
            with open_store(self.project) as store:
                alterations = store.list_alterations(reports.UNREVIEWED)
                problems = reports.list_problems(store)
        except SecdevError as error:  # the rest of the status must still show
            alterations, problems = [], [str(error)]
        data = {"alteration_count": len(alterations), "problems": problems}
        lines = (*reports.format_notices(alterations), *problems)
        brief = "the record was altered" if alterations else ""
        return StatusSection("record", data, lines, brief, pending=bool(alterations))

    def describe_unsaved_state(self) -> str | None:
        if not get_database_path(self.project).exists():
            return None
        missing_count = 0
        with open_store(self.project) as store:
            for name in (files.LOG, files.PROBLEMS):
                content = project_files.read_content(self.project.root, name)
                text = project_files.decode_content(content, name) or ""
                comparison = reconciliation.compare_text(store, name, text)
                query = (
                    "SELECT count(*) FROM versions WHERE file_name = ? AND state != 'superseded'"
                )
                missing_count += store.database.execute(query, [name]).fetchone()[0]
                missing_count -= len(comparison.matches)
        if not missing_count:
            return None
        return (
            f"Closed entries or dead ends exist only in secdev's store ({missing_count:,}): "
            "see `secdev record list --all`."
        )
