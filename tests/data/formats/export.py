"""Convert the files that generate.py left into one YAML fixture for each scenario.

Usage: python export.py WORK_DIRECTORY SCENARIO...
"""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import yaml

INCLUDED_PATHS = re.compile(r"(project|state|datasets|held-out|remote|running)/")
EXCLUDED_PATHS = re.compile(
    "|".join(
        [
            r"(\.lock|/lock|/warden\.log|\.sample|\.pyc|\.png|\.svg)$",
            r"/(\.git|git/private)/(objects/|logs/|index$|description$|COMMIT_EDITMSG|ORIG_HEAD)",
            r"/home/(?!\.secdev/|\.claude/projects/.*\.jsonl$)",  # caches and the CLIs' settings
            r"^state/secdev/(credentials|sites|builds)/",  # secrets
            r"/(\.pytest_cache|__pycache__)(/|$)",
            r"^running/(?!sandbox\.json)",
            r"^remote/secdev/\.secdev/programs/",  # the helper's installed source
        ]
    )
)


class Content(str):
    """A file's text. Equal texts are written once, as YAML anchors."""


class FixtureDumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return not (isinstance(data, Content) and len(data) > 120)

    def represent_content(self, content):
        style = "|" if "\n" in content else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(content), style)


FixtureDumper.add_representer(Content, FixtureDumper.represent_content)


def dump_database(path):
    with closing(sqlite3.connect(path)) as connection:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        dump = "\n".join([*connection.iterdump(), f"PRAGMA user_version = {version};\n"])
    # Times are written as decimals, the form that the tests shift to the present.
    return re.sub(r"\b\d\.\d+e\+09\b", lambda match: repr(float(match[0])), dump)


def trim_transcript(text):
    """Keep the two messages; the other lines hold the CLI's system prompt."""
    lines, parent_id = [], None
    for entry in map(json.loads, text.splitlines()):
        if entry["type"] in ("user", "assistant"):
            del entry["cwd"]  # so that the file's size does not depend on the project's path
            lines.append(json.dumps(entry | {"parentUuid": parent_id}) + "\n")
            parent_id = entry["uuid"]
    return "".join(lines)


def read_git_objects(git_directory):
    """Return `{"TYPE ID": text}`. A tree is one line of `MODE ID NAME` for each entry."""
    objects = {}
    for pack_path in list(git_directory.glob("objects/pack/*.pack")):
        pack = pack_path.read_bytes()
        for path in pack_path.parent.glob(f"{pack_path.stem}.*"):
            path.unlink()
        command = ["git", f"--git-dir={git_directory}", "unpack-objects", "-q"]
        subprocess.run(command, input=pack, check=True)
    for path in sorted(git_directory.glob("objects/??/*")):
        header, _, body = zlib.decompress(path.read_bytes()).partition(b"\0")
        object_type = header.split()[0].decode()
        if object_type == "tree":
            entries = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{20})", body)
            body = b"".join(b"%s %s %s\n" % (m, i.hex().encode(), n) for m, n, i in entries)
        objects[f"{object_type} {path.parent.name}{path.name}"] = body.decode()
    return objects


def export_scenario(directory):
    placeholders = json.loads((directory / "placeholders.json").read_text())
    placeholders |= {
        "DIRECTORY": str(directory),
        "PROJECT_SLUG": re.sub(r"\W", "-", str(directory / "project")),
    }
    replacements = {value: f"@@{name}@@" for name, value in placeholders.items()}
    replacements[f'"{socket.gethostname()}"'] = '"@@MACHINE@@"'
    replacements[f'"{shutil.which("docker")}"'] = '"@@ENGINE_PATH@@"'
    replacements['"docker"'] = '"@@ENGINE@@"'
    alternatives = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![0-9])(?:{alternatives})(?![0-9])")
    contents = {}

    def insert_placeholders(text):
        return pattern.sub(lambda match: replacements[match[0]], text)

    def intern_content(text):
        return contents.setdefault(text, Content(text))

    fixture = {
        "generated_at": int((directory / "placeholders.json").stat().st_mtime),
        "outputs": json.loads(insert_placeholders((directory / "outputs.json").read_text())),
        **{key: {} for key in ("files", "databases", "symlinks", "modes", "git_objects")},
        "empty_directories": [],
    }
    transcripts = directory.glob("state/*/projects/*/home/.claude/projects/*/*.jsonl")
    trimmed_transcripts = {path: trim_transcript(path.read_text()) for path in transcripts}
    for path in sorted(directory.rglob("*")):
        name = insert_placeholders(str(path.relative_to(directory)))
        if name.endswith(("/.git", "/git/private")):
            objects = read_git_objects(path)
            fixture["git_objects"][name] = {key: intern_content(objects[key]) for key in objects}
        if not INCLUDED_PATHS.match(name) or EXCLUDED_PATHS.search(name):
            continue
        if path.is_symlink():
            fixture["symlinks"][name] = insert_placeholders(os.readlink(path))
        elif path.is_dir():
            fixture["empty_directories"] += [] if any(path.iterdir()) else [name]
        elif path.suffix == ".sqlite":
            fixture["databases"][name] = intern_content(insert_placeholders(dump_database(path)))
        else:
            text = trimmed_transcripts.get(path) or path.read_bytes().decode()
            if name.endswith("/agents/solver/memory.json"):
                (transcript,) = trimmed_transcripts.values()
                text = re.sub(r'"offset": \d+', f'"offset": {len(transcript)}', text)
            fixture["files"][name] = intern_content(insert_placeholders(text))
            if (mode := path.stat().st_mode & 0o777) not in (0o644, 0o600):
                fixture["modes"][name] = f"{mode:o}"
    text = yaml.dump(fixture, Dumper=FixtureDumper, sort_keys=False, allow_unicode=True, width=200)
    assert str(directory.parent) not in text
    assert "PRIVATE KEY" not in text
    Path(__file__).with_name(f"{directory.name}.yaml").write_text(text)


if __name__ == "__main__":
    for scenario in sys.argv[2:]:
        export_scenario(Path(sys.argv[1], scenario).resolve())
