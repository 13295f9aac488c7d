"""The read-only mount of the replays' record, and its line in `secdev status`."""

from collections import Counter

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory
from secdev.plugins import Extension, Mount, Requirements, StatusSection
from secdev.sandbox.run_record import load_identity
from secdev_newton.provenance.host import cleanup, state
from secdev_newton.provenance.replay_paths import RECORD_DIRECTORY
lazy from secdev_newton.provenance import reproductions


class ReplayExtension(Extension):
    def prepare_start(self) -> list[str]:
        create_directory(state.get_record_directory(self.project))
        return []

    def get_requirements(self) -> Requirements:
        return Requirements(
            mounts=(Mount(state.get_record_directory(self.project), RECORD_DIRECTORY),)
        )

    def clean_up(self) -> None:
        if engine := load_identity(self.project).engine:
            cleanup.remove_leftovers(self.project, engine)

    def get_status(self, running: bool) -> StatusSection | None:
        directory = state.get_record_directory(self.project)
        if not any(directory.glob("*.json")):
            return None
        try:
            runs = reproductions.load_record(directory).runs
        except SecdevError as error:  # the rest of the status must still show
            return StatusSection("replay", {"error": error.message}, (str(error),))
        counts = Counter(run.status for run in runs.values())
        summary = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        line = f"Runs by their latest replay: {summary}. Details: secdev reproduce"
        return StatusSection("replay", dict(counts), (line,))
