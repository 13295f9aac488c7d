"""The summary that a new agent reads. Its length does not grow with the project."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

from secdev.protocol import layout
from secdev_newton.record import files, pointers, problems, runs
from secdev_newton.record.entry import Entry
from secdev_newton.record.fields import clip_text
from secdev_newton.record.log import Log
from secdev_newton.record.log_index import Category, LogIndex
from secdev_newton.status import claims
from secdev_newton.status.results_cache import load_report

MAX_PLAN_LENGTH = 5000
ITEM_LIMITS = {
    "tasks": 15,
    "questions": 10,
    "dead_ends": 6,
    "claims": 6,
    "results": 8,
    "entries": 6,
    "runs": 4,
    "open": 8,
}
_MAX_TEXT_LENGTH = 200

_BULLET = r"(?:[-*+]|\d+[.)])"
_TASK = re.compile(
    rf"^(?:#+[ \t]+(?P<heading>.*)|(?:[ \t]*{_BULLET}?[ \t]*\[(?P<mark>.?)\]|{_BULLET})[ \t]+"
    rf"(?P<text>\S.*(?:\n[ \t]+(?!{_BULLET}[ \t]|\[.?\])\S.*)*))",
    re.M,
)
_ITEM = re.compile(
    r"^(?:[-*+]|\d+[.)]|#{3,6})[ \t]+(?!\[[xX]\])(.*(?:\n[ \t]+\S.*)*)|^([^#\s].*)", re.M
)
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)


def _strip_comments(text: str) -> str:
    prefix, *parts = text.split("<!--")
    return prefix + "".join(part.partition("-->")[2] if "-->" in part else part for part in parts)


def _read_user_file(root: Path, name: str) -> tuple[dict[str, str], str]:
    """Return the header's scalar keys and the body. Importing YAML would double the run time."""
    text = files.read_text(root / layout.PLAN_DIRECTORY / name)
    header = _HEADER.match(text)
    if not header:
        return {}, text
    keys = re.findall(r"^(\w+):[ \t]*[\"']?([^\"'#\n]*)", header[1], re.M)
    return {key: clip_text(value, 80) for key, value in keys}, text[header.end() :]


def _summarize_plan(body: str) -> str:
    """Return `body` without comments and empty sections, truncated."""
    text = re.sub(r"\n{3,}", "\n\n", _strip_comments(body)).strip()
    text = re.sub(r"^## .*\s*(?=^## |\Z)", "", text, flags=re.M).strip()
    excerpt = "\n".join(text[:MAX_PLAN_LENGTH].split("\n")[:80])
    return text if excerpt == text else f"{excerpt}…\n(cut here: read PLAN.md for the rest)"


def _parse_tasks(text: str) -> tuple[list[str], int]:
    """Return the open tasks and the done count. Under "Done", an item needs no checkbox."""
    open_tasks, done_count, is_done_section = [], 0, False
    for task in _TASK.finditer(_strip_comments(text)):
        if task["heading"] is not None:
            is_done_section = task["heading"].lower().startswith(("done", "completed", "finished"))
        elif task["mark"] in ("x", "X", "✓", "✔") or (task["mark"] is None and is_done_section):
            done_count += 1
        else:  # other marks, such as [~] for "in progress", are shown as written
            check_mark = (task["mark"] or "").strip()
            open_tasks.append(f"[{check_mark}] {task['text']}" if check_mark else task["text"])
    return open_tasks, done_count


def _summarize_entry(entry: Entry, root: Path, log: Log) -> dict[str, Any]:
    steps = entry.steps
    return {
        "id": clip_text(entry.id, 40),
        "time": entry.time,
        "title": clip_text(entry.title, _MAX_TEXT_LENGTH),
        **{
            name.lower(): clip_text(
                entry.get(name), 2 * _MAX_TEXT_LENGTH if name == "Outcome" else _MAX_TEXT_LENGTH
            )
            for name in ("Author", "Goal", "Outcome", "Next", "Command", "Output")
        },
        "todo": clip_text(
            "; ".join(f"{n} {step.text}" for n, step in enumerate(steps, 1) if not step.is_done),
            _MAX_TEXT_LENGTH,
        ),
        "last_line": clip_text(entry.get("Last lines").rpartition("\n")[2], _MAX_TEXT_LENGTH),
        "running": runs.is_alive(root, entry),
        "corrected_by": log.corrections.get(entry.id),
    }


def _build_listing(items: list[Any], total_count: int) -> dict[str, Any]:
    return {"total": total_count, "shown": items}


def _summarize_closed_entries(root: Path, index: LogIndex, category: Category) -> dict[str, Any]:
    entries = list(islice(index.iterate_newest(category), ITEM_LIMITS[category]))
    return _build_listing(
        [_summarize_entry(entry, root, index.notable_log) for entry in reversed(entries)],
        index.count_entries(category),
    )


def build_summary(
    root: Path, index: LogIndex, report: dict[str, Any] | None = None
) -> dict[str, Any]:
    """`report` replaces the default result of `load_report`."""
    report = report or load_report(root, index, ITEM_LIMITS["claims"], ITEM_LIMITS["results"])
    log, resolver = index.notable_log, pointers.PathResolver(root, index.notable_log)
    plan_header, plan = _read_user_file(root, "PLAN.md")
    contract_header, _ = _read_user_file(root, "CONTRACT.md")
    open_tasks, done_count = _parse_tasks(files.read_text(root / files.TASKS))
    problems_text = files.read_text(root / files.PROBLEMS)
    questions = _ITEM.findall(_strip_comments(problems.remove_dead_ends(problems_text)))
    dead_ends, dead_end_count = problems.parse_dead_ends(problems_text, ITEM_LIMITS["dead_ends"])
    latest_claims = (
        claim
        for entry in index.iterate_newest("claims")
        if entry.id not in log.corrections
        for claim in reversed(list(claims.summarize_claims(entry, report, resolver)))
    )
    # Runs sort last, so that forgotten open entries cannot displace them.
    open_entries = sorted(log.open_entries, key=lambda entry: "**Output:**" in entry.text)
    return {
        "label": plan_header.get("label") or contract_header.get("label") or root.name,
        "contract": contract_header.get("contract"),
        "plan": _summarize_plan(plan),
        "tasks": _build_listing(
            [clip_text(text, _MAX_TEXT_LENGTH) for text in open_tasks[: ITEM_LIMITS["tasks"]]],
            len(open_tasks),
        ),
        "tasks_done": done_count,
        "questions": _build_listing(
            [
                clip_text(item or line, _MAX_TEXT_LENGTH)
                for item, line in questions[: ITEM_LIMITS["questions"]]
            ],
            len(questions),
        ),
        "dead_ends": _build_listing(
            [
                {k: clip_text(v, _MAX_TEXT_LENGTH) for k, v in dead_end._asdict().items()}
                for dead_end in dead_ends
            ],
            dead_end_count,
        ),
        "papers": files.read_text(root / files.LITERATURE).count("\n## "),
        "claims": list(islice(latest_claims, ITEM_LIMITS["claims"]))[::-1],
        **{key: report[key] for key in claims.LISTING_TITLES},
        # Runs are listed separately, so that a parameter scan does not displace other entries.
        "entries": _summarize_closed_entries(root, index, "entries"),
        "runs": _summarize_closed_entries(root, index, "runs"),
        "open": _build_listing(
            [_summarize_entry(e, root, log) for e in open_entries[-ITEM_LIMITS["open"] :]],
            len(open_entries),
        ),
    }


def _format_labelled_lines(item: dict[str, Any], *keys: str) -> list[str]:
    shown_keys = (key for key in keys if item[key] and item[key] != "none")
    return [f"    {key.replace('_', ' ')}: {item[key]}" for key in shown_keys]


def _format_entry(entry: dict[str, Any]) -> list[str]:
    author = f" ({entry['author']})" if entry["author"] else ""
    state = "RUNNING  " if entry["running"] else ""
    heading = f"- {entry['id']}  {entry['time']}  {state}{entry['title']}{author}"
    if entry["running"]:
        return [heading, *_format_labelled_lines(entry, "command", "output")]
    if entry["outcome"]:
        return [
            heading,
            *_format_labelled_lines(entry, "outcome", "last_line", "next", "corrected_by"),
        ]
    return [heading, *_format_labelled_lines(entry, "goal", "todo")]


def _format_section(title: str, listing: dict[str, Any], lines: list[str]) -> list[str]:
    shown_count, total_count = len(listing["shown"]), listing["total"]
    count_text = (
        f"{shown_count} of {total_count:,}" if shown_count < total_count else total_count or "none"
    )
    return ["", f"== {title}: {count_text}", *lines]


def format_summary(summary: dict[str, Any]) -> str:
    contract = summary["contract"]
    lines = [
        f"{summary['label']}, under " + (f"the {contract} contract" if contract else "CONTRACT.md"),
        *("", "== Plan (PLAN.md)", summary["plan"] or "none"),
    ]
    for key, title in (
        ("tasks", f"Tasks to do (TASKS.md; {summary['tasks_done']:,} done)"),
        ("questions", "Open questions (PROBLEMS.md)"),
    ):
        lines += _format_section(
            title, summary[key], [f"- {item}" for item in summary[key]["shown"]]
        )
    dead_end_lines = [
        line
        for dead_end in summary["dead_ends"]["shown"]
        for line in (f"- {dead_end['title']}", *_format_labelled_lines(dead_end, "why", "reopen"))
    ]
    lines += _format_section("Dead ends (PROBLEMS.md)", summary["dead_ends"], dead_end_lines)
    lines += ["", f"== Papers (LITERATURE.md): {summary['papers'] or 'none'}"]
    lines += ["", "== Latest claims" + ("" if summary["claims"] else ": none")]
    lines += (line for claim in summary["claims"] for line in claims.format_claim(claim))
    for key, title in claims.LISTING_TITLES.items():
        item_lines = [
            line
            for name, reason in map(claims.describe_listing_item, summary[key]["shown"])
            for line in (f"- {name}", f"    {reason}")
            if line.strip()
        ]
        if item_lines:
            hint_lines = [claims.STALE_HINT] if key == "stale" else []
            lines += _format_section(title, summary[key], item_lines + hint_lines)
    for key, title in (
        ("entries", "Latest entries (LOG.md, UTC)"),
        ("runs", "Latest finished runs"),
        ("open", "Open entries and runs"),
    ):
        entry_lines = [line for entry in summary[key]["shown"] for line in _format_entry(entry)]
        lines += _format_section(title, summary[key], entry_lines)
    lines += ["", "For anything older, or an entry in full: research-status --search WORDS|ID"]
    return "\n".join(lines)
