"""`secdev status`."""

from secdev.cli.common_options import JsonOption
from secdev.cli.project_status import format_sections, load_project_status
from secdev.common import console
from secdev.images.manifest import load_readable_images
from secdev.sandbox.project import Project


def show_status(as_json: JsonOption = False) -> None:
    """Show this project's sandbox, its agents, and whatever waits for you.

    Example: secdev status --json
    """
    status = load_project_status(Project.find_registered(), load_readable_images())
    if as_json:
        console.print_json(status.to_json())
        return
    fields = status.fields
    rows = [("Project", fields["project"]), ("Sandbox", status.describe_state())]
    if "reference" in fields:
        outdated = " (outdated: `secdev stop`, then start again)" if fields["outdated"] else ""
        rows.append(("Image", f"{fields['reference']} on {fields['engine']}{outdated}"))
        rows.append(("Activity", fields["busy"] or "idle"))
    rows.append(("Problems", "\n".join(fields["problems"])))
    rows += [("Last stop", fields["last_stop"]), ("Flags", fields["flags"])]
    console.print_result(format_sections(rows, status.sections))
