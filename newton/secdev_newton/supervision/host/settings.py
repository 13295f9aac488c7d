"""The `mattermost` section of config.yaml."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from secdev.common.errors import ValidationError
from secdev.common.schema import Format, decode_settings
from secdev.common.units import parse_duration
from secdev.protocol.destinations import LOOPBACK_HOSTS
from secdev.sandbox.config import load_sections
from secdev.sandbox.project import get_config_directories

_MIN_POLL_INTERVAL_SECONDS = 0.1

type _Username = Annotated[
    str,
    Format(
        "[ada, emmy], with Mattermost usernames",
        pattern=r"\s*@?[\w.-]{1,64}\s*",
        parse=lambda text: text.strip().removeprefix("@").lower(),
    ),
]
type _TeamName = Annotated[str, Format("my-team", parse=lambda text: text.strip().lower())]
type _PollInterval = Annotated[
    float,
    Format(
        "20s or 2m",
        parse=lambda text: max(parse_duration(text, require_unit=True), _MIN_POLL_INTERVAL_SECONDS),
    ),
]


class _Section(msgspec.Struct):
    """One file's section. None means that the file does not set the key."""

    # These two are validated in `__post_init__`: the decoder's errors would quote a secret.
    server: Any = None
    token: Any = None
    token_file: str | None = None
    team: _TeamName | None = None
    supervisors: frozenset[_Username] | None = None
    poll_interval_seconds: _PollInterval | None = msgspec.field(name="poll", default=None)

    def __post_init__(self) -> None:
        if self.server is not None:
            self.server = _normalize_server_url(self.server)
        if isinstance(self.token, bool | list | dict):
            raise ValidationError("token is not a string.", "Put the token in quotes.")
        if self.token is not None and self.token_file is not None:
            raise ValidationError("token conflicts with token_file.", "Remove one of them.")
        if self.supervisors is not None and not self.supervisors:
            raise ValidationError("supervisors is empty.", "List usernames, like [ada, emmy].")


@dataclass(frozen=True)
class MattermostSettings:
    server: str
    credential: str | Path = field(default="", repr=False)  # the token, or its file
    team: str = ""
    supervisors: frozenset[str] | None = None  # None: every person in the channel
    poll_interval_seconds: float = 20

    def load_token(self) -> str:
        credential = self.credential
        token = credential if isinstance(credential, str) else _read_token_file(credential)
        if not re.fullmatch(r"[!-~]{8,4096}", token):
            raise ValidationError(
                "The Mattermost token is missing or malformed.",
                "In config.yaml, set mattermost.token, or put only the token in its token_file.",
            )
        return token


def load_settings() -> MattermostSettings | None:
    """Merge the user's section over the admin's. Return None if neither sets `server`."""
    values: dict[str, Any] = {}
    for path, raw_section in load_sections("mattermost", _Section.__struct_encode_fields__):
        overrides = _decode_section(path, raw_section)
        if "server" in values and overrides.get("server", values["server"]) != values["server"]:
            values = {}  # one server's token must never be sent to another
        if "supervisors" in values and "supervisors" in overrides:
            overrides["supervisors"] &= values["supervisors"]
            if not overrides["supervisors"]:
                raise ValidationError(
                    f"{path}: none of mattermost.supervisors is on the admin's list.",
                    f"Choose among: {', '.join(sorted(values['supervisors']))}.",
                )
        values |= overrides
    return MattermostSettings(**values) if "server" in values else None


def _decode_section(path: Path, raw_section: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of `MattermostSettings` that the file at `path` sets."""
    # A string lists several names. An empty `supervisors:` becomes [] and so an error, because the
    # default would accept everyone in the channel.
    if isinstance(names := raw_section.get("supervisors", []), str | None):
        raw_section = raw_section | {"supervisors": (names or "").replace(",", " ").split()}
    values = msgspec.structs.asdict(decode_settings(raw_section, _Section, path, "mattermost"))
    if (token := values.pop("token")) is not None:
        values["credential"] = str(token).strip()
    if (token_file := values.pop("token_file")) is not None:
        values["credential"] = path.parent / Path(token_file).expanduser()
    return {name: value for name, value in values.items() if value is not None}


def _normalize_server_url(raw_value: object) -> str:
    error = ValidationError(
        "server is not a valid URL.",
        "Write it like https://chat.example.org; http is for localhost.",
    )
    text = raw_value.strip() if isinstance(raw_value, str) else ""
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
        has_valid_authority = url.hostname and url.port != 0 and "@" not in url.netloc
    except ValueError:
        raise error from None
    is_secure = url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK_HOSTS)
    is_printable_ascii = re.fullmatch(r"[!-~]+", text)
    if not (has_valid_authority and is_secure and is_printable_ascii) or url.query or url.fragment:
        raise error
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/').removesuffix('/api/v4')}"


def _read_token_file(path: Path) -> str:
    # Only the config directories can never be a sandbox's project or mount.
    directories = get_config_directories()
    if not any(path.resolve().is_relative_to(directory.resolve()) for directory in directories):
        raise ValidationError(
            f"The Mattermost token file {path} is where a sandbox could be allowed to read it.",
            f"Move it into {directories[-1]}, and change mattermost.token_file.",
        )
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise ValidationError(
            f"The Mattermost token file {path} cannot be read: {error.strerror}.",
            "Correct mattermost.token_file in config.yaml.",
        ) from None
