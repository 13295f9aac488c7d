"""The containers' program: `latexmk MAIN`, or `arxiv ARCHIVE MAIN`."""

import sys
import tarfile

import msgspec

from secdev_newton.export.guest import typesetting
from secdev_newton.export.models import BUNDLE_ROOT, REPORT_NAME


def main() -> None:
    if sys.argv[1] == "latexmk":
        report = typesetting.build_with_latexmk(BUNDLE_ROOT, BUNDLE_ROOT / sys.argv[2])
    else:
        directory = BUNDLE_ROOT / "unpacked"
        with tarfile.open(BUNDLE_ROOT / sys.argv[2]) as archive:
            archive.extractall(directory)
        report = typesetting.build_like_arxiv(directory, directory / sys.argv[3])
    (BUNDLE_ROOT / REPORT_NAME).write_bytes(msgspec.json.encode(report))


if __name__ == "__main__":
    main()
