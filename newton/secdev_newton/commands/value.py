"""research-value"""

import argparse
import json
import os
import sys
from pathlib import Path

import msgspec

from secdev.common.text import escape_line, format_table
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.paper.sources import PaperSources, list_value_references
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.record.log import Log
from secdev_newton.values import formatting, latex
from secdev_newton.values.guest import bindings
from secdev_newton.values.models import ValueSpec, load_bindings

_USAGE = """\
%(prog)s NAME FILE [--key KEY] [--uncertainty KEY] [--format SPEC]
       %(prog)s [--list] [--json] | --refresh | --remove NAME..."""

_DESCRIPTION = """\
Bind \\result{NAME} in LaTeX to a value in the output of a successful run. FILE holds one number,
JSON, CSV, TSV, columns, lines with `key = value`, NumPy arrays or HDF5. A run's id names its log.

keys:     fit.gap   gap[L=12]   gap[L=12,h=0.5]   levels[0]   energy[-1]   group/data[2,0]
formats:  .3f 0.251   .2g 0.25   .2e 2.51×10^-1   .1% 25.1%   ,.0f 12,345
          .1u 0.251 ± 0.004   .1uS 0.251(4)   .2ueS 2.513(42)×10^-1"""

_EXAMPLE = """\
research-value gap data/ising/gap.csv --key 'gap[L=12]' --format .4f
research-value nu data/ising/fit.json --key nu --uncertainty nu_error --format .1uS"""


def _parse_arguments() -> argparse.Namespace:
    parser = Parser("research-value", _DESCRIPTION, _EXAMPLE, usage=_USAGE)
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="letters, digits and . _ -")
    add("file", nargs="?", metavar="FILE", help="a file that a run wrote, or a run's id")
    add("--key", default="", help="which value, if the file has several")
    add("--uncertainty", default="", metavar="KEY", help="the key of its uncertainty")
    add("--format", default="", metavar="SPEC", help="default: the digits in the file")
    add("--list", action="store_true", help="show the bound values; the default without NAME")
    add("--json", action="store_true", help="list as JSON")
    add("--refresh", action="store_true", help="read all values from their sources again")
    add("--remove", nargs="+", metavar="NAME", help="delete these bindings")
    args = parser.parse_args()
    is_binding = args.name is not None or bool(args.key or args.uncertainty or args.format)
    if sum(map(bool, (is_binding, args.list or args.json, args.refresh, args.remove))) > 1:
        parser.error("Give only one of NAME FILE, --list, --refresh and --remove")
    if is_binding and not args.file:
        parser.error("Give NAME and FILE")
    return args


def _bind_value(root: Path, args: argparse.Namespace) -> None:
    formatting.parse_format(args.format)
    results = ProjectResults(root, Log.read(root))
    source = os.path.realpath(args.file).removeprefix(f"{root.resolve()}/")
    if args.file in results.graph.runs and not os.path.exists(args.file):
        source = results.graph.runs[args.file].log_path or source
    spec = ValueSpec(
        source=source, key=args.key, uncertainty_key=args.uncertainty, format=args.format
    )
    binding, previous_binding = bindings.bind_value(results, args.name, spec)
    notes = [f"from {source}", f"run {binding.run}"]
    notes += ["as text"] * (not binding.is_number)
    notes += [f"was {previous_binding.text}"] if previous_binding else []
    print(escape_line(f"\\result{{{args.name}}} = {binding.text} ({', '.join(notes)})"))
    if cause := results.check_path(source):
        print(escape_line(f"Its source is {cause.state}: {cause.describe()}"), file=sys.stderr)
    for document in latex.list_documents_without_input(PaperSources(root)):
        line = latex.format_input_line(document.name)
        print(escape_line(f"Add this line to the preamble of {document.name}: {line}"))


def _list_values(root: Path, as_json: bool) -> None:
    bound_values = load_bindings(root)
    results = ProjectResults(root, Log.read(root))
    references = list_value_references(PaperSources(root).documents)
    rows = [
        {
            "name": name,
            **msgspec.structs.asdict(binding),
            "state": cause.state if cause else "current",
            "uses": [f"{item.document}:{item.line}" for item in references if item.name == name],
        }
        for name, binding in bound_values.items()
        for cause in [results.check_version(FileVersion(binding.source, binding.digest))]
    ]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif rows:
        header = ["NAME", "VALUE", "SOURCE", "KEY", "RUN", "STATE", "USES"]
        columns = ("name", "text", "source", "key", "run", "state")
        cells = ([*(row[column] for column in columns), len(row["uses"])] for row in rows)
        print(format_table([header, *cells]), end="")
    else:
        print("No value is bound. See `research-value --help`.")


@entry_point
def main() -> int:
    args, root = _parse_arguments(), get_project_root()
    if args.file:
        _bind_value(root, args)
    elif args.remove:
        bindings.remove_values(root, args.remove)
        for name, document, line in list_value_references(PaperSources(root).documents):
            if name in args.remove:
                print(escape_line(f"{document}:{line} still uses \\result{{{name}}}."))
    elif args.refresh:
        report = bindings.refresh_values(root)
        print("\n".join(report.changes) or "No value changed.")
        sys.stderr.writelines(f"{error}\n" for error in report.errors)
        return 1 if report.errors else 0
    else:
        _list_values(root, args.json)
    return 0
