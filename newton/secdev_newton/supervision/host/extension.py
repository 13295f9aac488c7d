"""The supervision hooks of a start, of `secdev status` and of `secdev clean`."""

lazy import msgspec

from secdev.common.text import format_count
from secdev.plugins import Extension, StatusSection
lazy from secdev_newton.supervision.host.route import find_route
lazy from secdev_newton.supervision.host.status import format_notices, load_channel_status


class SupervisionExtension(Extension):
    def prepare_start(self) -> list[str]:
        return list(filter(None, [find_route(self.project).blocker]))

    def get_status(self, running: bool) -> StatusSection | None:
        status = load_channel_status(self.project)
        lines = tuple(filter(None, [status.confirmed_channel, *format_notices(status)]))
        conditions = {
            "a call for you": status.alert_count,
            "a question waits": status.open_questions,
            format_count(status.unread_count, "unread report"): status.unread_count,
            format_count(status.queued_count, "queued report"): status.queued_count,
            "the channel needs confirming": status.unconfirmed_channel,
        }
        brief = ", ".join(text for text, applies in conditions.items() if applies)
        return StatusSection("channel", msgspec.to_builtins(status), lines, brief)

    def describe_unsaved_state(self) -> str | None:
        if unread_count := load_channel_status(self.project).unread_count:
            return f"`secdev inbox` holds {format_count(unread_count, 'unread report')}."
        return None
