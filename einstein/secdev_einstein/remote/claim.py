"""Creating a label's directories, unless another project holds the label."""

import os

from . import storage
from .protocol import Message, RefusalError, encode_text

_ADOPT_HINT = "The user can choose another label, or take this one over: secdev site adopt"


class _UnclaimedFilesError(RefusalError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} already holds files that no project has claimed.", _ADOPT_HINT)


def read_holder(control: str) -> Message:
    return storage.read_record(os.path.join(control, "holder.json"))


def check_holder(control: str, token: str) -> None:
    if read_holder(control).get("token") != token:
        raise RefusalError(
            f"Another project holds the label {os.path.basename(control)}.", _ADOPT_HINT
        )


def main(request: Message) -> Message:
    """`request["mode"]` is claim, adopt, or inspect, which changes nothing."""
    label, adopt = request["label"], request["mode"] == "adopt"
    control = os.path.join(request["projects"], ".secdev", "projects", label)
    directory = os.path.join(request["projects"], label)
    if request["mode"] == "inspect":
        return {
            "holder": read_holder(control),
            "directory": directory,
            "has_files": _has_files(directory),
        }
    if adopt or not read_holder(control):
        if not adopt and _has_files(directory) and not read_holder(control):
            raise _UnclaimedFilesError(directory)
        _write_holder(control, request["holder"], replace=adopt)
    check_holder(control, request["holder"]["token"])
    if read_holder(control).get("root") != request["holder"].get("root"):  # the project has moved
        _write_holder(control, request["holder"], replace=True)
    os.makedirs(directory, exist_ok=True)
    scratch = request["scratch"] and _claim_scratch(control, request["scratch"], label, adopt)
    return {"control": control, "directory": directory, "scratch": scratch}


def _has_files(directory: str) -> bool:
    return os.path.lexists(directory) and (
        not os.path.isdir(directory) or bool(os.listdir(directory))
    )


def _write_holder(control: str, record: Message, replace: bool) -> None:
    os.makedirs(control, exist_ok=True)
    storage.write_record(encode_text(os.path.join(control, "holder.json")), record, replace)
    storage.sync_path(os.path.dirname(control))


def _claim_scratch(control: str, scratch_root: str, label: str, adopt: bool) -> "str | None":
    directory = os.path.join(scratch_root, label)
    marker_path = os.path.join(control, "scratch" + scratch_root.replace("/", "%"))
    if not adopt and _has_files(directory) and not os.path.exists(marker_path):
        raise _UnclaimedFilesError(directory)
    try:
        os.makedirs(scratch_root, 0o700, exist_ok=True)
        os.makedirs(directory, exist_ok=True)
    except OSError:
        return None  # `scratch_root` is not mounted on this host; `secdev doctor` reports that
    if not os.path.exists(marker_path):
        storage.write_atomically(encode_text(marker_path), b"", 0o600)
    return directory
