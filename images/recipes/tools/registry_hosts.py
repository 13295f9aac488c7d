"""Write down the hosts that this image's package tools are set to use, as JSON."""

import html
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urljoin, urlsplit

URL = re.compile(r"https?://[^\s\"',)]+")


def output(*argv: str) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def hosts(urls: Iterable[str]) -> list[str]:
    parts = map(urlsplit, urls)
    return sorted({f"{p.hostname}:{p.port or (443 if p.scheme == 'https' else 80)}" for p in parts})


def pip_urls() -> list[str]:
    """The index, and wherever it redirects and links to for files."""
    from pip._internal.commands import create_command

    command = create_command("download")
    options, _ = command.parse_args([])
    with command.main_context():
        url = f"{options.index_url.rstrip('/')}/pip/"
        page = command.get_default_session(options).get(url, headers={"Accept": "text/html"})
    page.raise_for_status()
    links = re.findall(r'href="([^"]+\.whl[^"]*)"', page.text)
    return [url, page.url, *(urljoin(page.url, html.unescape(link)) for link in links)]


os.environ["CONDA_CHANNELS"] = "conda-forge"
found = {
    "pip": pip_urls(),
    "npm": [output("npm", "config", "get", "registry").strip()],
    "apt": URL.findall(
        output("apt-get", "indextargets", "--no-release-info", "--format", "$(URI)")
    ),
    "conda": json.loads(output("micromamba", "info", "--json"))["channels"],
    "mirrors": URL.findall("".join(map(Path.read_text, Path("/etc/secdev/mirrors").glob("*")))),
}
Path(sys.argv[1]).write_text(json.dumps({tool: hosts(urls) for tool, urls in found.items()}))
