"""Restore a fixture from tests/data/formats/ into a test's directory.

This module uses no secdev code: the paths and names below are part of the stored format.
"""

import hashlib
import json
import re
import shutil
import socket
import sqlite3
import time
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

import yaml

from tests.support.project import open_project

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "data/formats"
_UNIX_TIME = re.compile(r"(?<![\w.])\d{10}(?!\w)")
_TIME_WINDOW_SECONDS = 8 * 86400  # covers every deadline and usage reset in the fixtures


class StoredFixture:
    """The files of one scenario, with placeholders filled in for the project `sandbox`."""

    def __init__(self, scenario, sandbox, **placeholders):
        self.sandbox = sandbox
        self._data = yaml.safe_load((FIXTURE_DIRECTORY / f"{scenario}.yaml").read_text())
        self._time_offset = int(time.time()) - self._data["generated_at"]
        state_name = f"project-{_hash_path(sandbox.root)}"
        self.state_directory = sandbox.directory / "state/secdev/projects" / state_name
        self._placeholders = {
            "DIRECTORY": sandbox.directory,
            "PROJECT_SLUG": re.sub(r"[^A-Za-z0-9]", "-", str(sandbox.root)),
            "STATE_NAME": state_name,
            "CONTAINER": f"secdev-project-{_hash_path(self.state_directory)}",
            "MACHINE": socket.gethostname(),
            "ENGINE": sandbox.host.engine,
            "ENGINE_PATH": shutil.which(sandbox.host.engine),
            **placeholders,
        }

    def read_text(self, name):
        return self._expand_text(self._data["files"][name])

    def get_recorded_output(self, command):
        """Return the JSON that `command` printed when the fixture was generated."""
        return json.loads(self._expand_text(json.dumps(self._data["outputs"][command])))

    def assert_output_unchanged(self, command, *keys):
        """Run `command`, compare its JSON (only `keys`, if given) and return that JSON."""
        output = json.loads(self.sandbox.run(*command.split()).stdout)
        expected = self.get_recorded_output(command)
        assert_contains(output, {key: expected[key] for key in keys} if keys else expected)
        return output

    def write_files(self):
        for name in self._data["empty_directories"]:
            self._prepare_path(name).mkdir(exist_ok=True)
        for name in self._data["files"]:
            self._prepare_path(name).write_bytes(self.read_text(name).encode())
        for name, mode in self._data["modes"].items():
            self._prepare_path(name).chmod(int(mode, 8))
        for name, target in self._data["symlinks"].items():
            self._prepare_path(name).symlink_to(self._expand_text(target))
        for name, dump in self._data["databases"].items():
            with closing(sqlite3.connect(self._prepare_path(name))) as connection:
                connection.executescript(self._expand_text(dump))
        for name, objects in self._data["git_objects"].items():
            self._write_git_objects(name, objects)
        for name in self._data["git_objects"]:
            self._write_git_index(name)

    def _write_git_objects(self, git_directory, objects):
        self._prepare_path(f"{git_directory}/objects/pack").mkdir(exist_ok=True)
        for key, text in objects.items():
            object_type, object_id = key.split()
            body = _encode_tree(text) if object_type == "tree" else text.encode()
            content = f"{object_type} {len(body)}\0".encode() + body
            assert hashlib.sha1(content).hexdigest() == object_id, f"{key} was edited"
            path = self._prepare_path(f"{git_directory}/objects/{object_id[:2]}/{object_id[2:]}")
            path.write_bytes(zlib.compress(content))

    def _write_git_index(self, git_directory):
        """No scenario has staged changes, so the index equals HEAD."""
        environment = {
            "GIT_DIR": str(self._prepare_path(git_directory)),
            "GIT_WORK_TREE": str(self.sandbox.root),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.sandbox.root / ".git/objects"),
        }
        script = "if git rev-parse -q --verify HEAD; then git reset -q; fi"
        self.sandbox.run_on_host(script, env=environment)

    def _prepare_path(self, name):
        path = self.sandbox.directory / self._expand_text(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _expand_text(self, text):
        text = _UNIX_TIME.sub(self._shift_time, text)
        return re.sub(r"@@([A-Z_]+)@@", lambda match: str(self._placeholders[match[1]]), text)

    def _shift_time(self, match):
        """Move a Unix time to the present, so that no deadline or retention period has passed."""
        is_time = abs(int(match[0]) - self._data["generated_at"]) < _TIME_WINDOW_SECONDS
        return str(int(match[0]) + self._time_offset) if is_time else match[0]


def _hash_path(path):
    return hashlib.sha256(bytes(path)).hexdigest()[:12]


def _encode_tree(listing):
    entries = (line.split(" ", 2) for line in listing.splitlines())
    return b"".join(
        f"{mode} {name}\0".encode() + bytes.fromhex(object_id) for mode, object_id, name in entries
    )


def assert_contains(actual, expected, location="output"):
    """Assert equality, except that a mapping in `actual` may have gained keys."""
    if isinstance(expected, dict) and expected and isinstance(actual, dict):
        for key, value in expected.items():
            assert key in actual, f"{location} lacks {key!r}"
            assert_contains(actual[key], value, f"{location}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list):
        assert len(actual) == len(expected), f"{location} is {actual}, expected {expected}"
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{location}[{index}]")
    else:
        assert actual == expected, f"{location} is {actual!r}, expected {expected!r}"


@contextmanager
def restore_fixture(host, scenario, image="newton", **placeholders):
    with open_project(host, image) as sandbox:
        fixture = StoredFixture(scenario, sandbox, **placeholders)
        fixture.write_files()
        yield fixture
