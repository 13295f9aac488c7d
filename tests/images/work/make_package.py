"""Make a tiny package to install offline: wheel NAME [DEPENDENCY...], npm NAME or conda NAME."""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

PROGRAM = '#!/bin/sh\necho "$0"\n'


def write_tar(path, mode, files):
    with tarfile.open(path, mode) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))


def wheel(name, *dependencies):
    needs = "".join(f"Requires-Dist: {each}\n" for each in dependencies)
    record = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": "",
        f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(f"{name}-1.0-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        listed = (*files, f"{record}/RECORD")
        archive.writestr(f"{record}/RECORD", "".join(f"{path},,\n" for path in listed))


def npm(name):
    described = json.dumps({"name": name, "version": "1.0.0", "bin": {name: "program"}})
    write_tar(
        f"{name}.tgz", "w:gz", {"package/package.json": described, "package/program": PROGRAM}
    )


def conda(name):
    channel_directory = Path("channel/noarch")
    channel_directory.mkdir(parents=True)
    index = {"name": name, "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    index |= {"noarch": "generic", "subdir": "noarch"}
    file = channel_directory / f"{name}-1.0-0.tar.bz2"
    content = {"info/index.json": json.dumps(index), "info/files": f"bin/{name}\n"}
    write_tar(file, "w:bz2", {**content, f"bin/{name}": PROGRAM})
    index |= {"sha256": hashlib.sha256(file.read_bytes()).hexdigest(), "size": file.stat().st_size}
    (channel_directory / "repodata.json").write_text(json.dumps({"packages": {file.name: index}}))


if __name__ == "__main__":
    {"wheel": wheel, "npm": npm, "conda": conda}[sys.argv[1]](*sys.argv[2:])
