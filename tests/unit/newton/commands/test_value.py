import json

import pytest

from secdev_newton.values.models import BINDINGS_PATH, GENERATED_PATH
from tests.support.values import record_run

MAIN = "paper/main.tex"


def list_findings(record):
    return [
        (finding["severity"], finding["file"], finding["message"])
        for finding in record.list_findings()
        if finding["check"] in ("values", "numbers")
    ]


def add_text(record, text):
    record.replace(MAIN, "\\section{Discussion}", f"{text}\n\\section{{Discussion}}")


def get_values(record):
    return {row["name"]: row for row in json.loads(record("value", "--json").stdout)}


@pytest.fixture
def bound(research):
    record_run(research, {"data/fit.json": '{"gap": 0.25134, "error": 0.0042, "by": "50% & #1"}'})
    research("value", "gap", "data/fit.json", "--key", "gap", "--format", ".4f")
    add_text(research, r"The gap is \result{gap}.")
    assert list_findings(research) == []
    return research


def test_generates_latex_for_numbers_and_text(bound):
    arguments = ("data/fit.json", "--key", "gap", "--uncertainty", "error", "--format")
    bound("value", "short", *arguments, ".1uS")
    bound("value", "long", *arguments, ".2ue")
    bound("value", "by", "data/fit.json", "--key", "by")
    assert bound.read(GENERATED_PATH).splitlines()[-4:] == [
        r"\ResearchValueDefine{by}{\ResearchValueText{50\% \& \#1}}{50\% \& \#1}",
        r"\ResearchValueDefine{gap}{0.2513}{0.2513}",
        r"\ResearchValueDefine{long}{\ensuremath{(2.513 \pm 0.042)\times10^{-1}}}"
        "{2.513 +- 0.042 e-1}",
        r"\ResearchValueDefine{short}{0.251(4)}{0.251(4)}",
    ]


def test_refuses_a_file_that_no_successful_run_wrote(bound):
    bound.write("data/typed.txt", "0.5")
    record_run(bound, {"data/failed.txt": "0.5"}, exit_status=1)
    withdrawn_id = record_run(bound, {"data/withdrawn.txt": "0.5"})
    bound.add_entry("Wrong", "--corrects", withdrawn_id)
    bound.write("data/fit.json", "0.5")
    for name, reason in {
        "data/typed.txt": "No recorded run wrote",
        "data/failed.txt": "failed with status 1",
        "data/withdrawn.txt": "is withdrawn",
        "data/fit.json": "changed outside a run",
        "data/absent.txt": "is missing",
    }.items():
        assert reason in bound("value", "other", name, status=1).stderr
    assert "is invalid" in bound("value", "a}b", "data/fit.json", status=2).stderr
    assert list(get_values(bound)) == ["gap"]


def test_refresh_follows_a_rerun_also_to_its_new_log(bound):
    run_id = record_run(bound, {}, argv=["solve"], log_text="energy = -1.5\n")
    bound("value", "energy", run_id, "--key", "energy")
    record_run(bound, {}, argv=["solve"], log_text="energy = -1.75\n")
    record_run(bound, {}, argv=["solve"], log_text="energy = 7\n", exit_status=1)
    record_run(bound, {"data/fit.json": '{"gap": 0.3}'}, log_text="energy = 8\n")
    assert get_values(bound)["gap"]["state"] == "stale"
    assert bound("value", "--refresh").stdout.splitlines() == [
        r"\result{energy}: -1.5 -> -1.75",
        r"\result{gap}: 0.2513 -> 0.3000",
    ]
    record_run(bound, {"data/fit.json": "{}"})
    assert "no value at 'gap'" in bound("value", "--refresh", status=1).stderr
    assert get_values(bound)["gap"]["text"] == "0.3000"


def test_removing_a_used_value_is_an_audit_error(bound):
    assert "still uses" in bound("value", "--remove", "gap").stdout
    assert list_findings(bound) == [("error", MAIN, r"No value is bound to \result{gap}.")]


@pytest.mark.parametrize(
    ("names", "expected_message"),
    [
        ([GENERATED_PATH], "differs from the bindings"),
        ([GENERATED_PATH, BINDINGS_PATH], "stored as 0.3513, but data/fit.json gives 0.2513"),
    ],
)
def test_a_hand_edited_value_is_an_error_until_refreshed(bound, names, expected_message):
    for name in names:
        bound.write(name, bound.read(name).replace("0.2513", "0.3513"))
    [(severity, _, message)] = list_findings(bound)
    assert severity == "error"
    assert expected_message in message
    bound("value", "--refresh")
    assert list_findings(bound) == []


def test_a_binding_to_a_typed_file_is_an_error(bound):
    bound.write("data/typed.json", bound.read("data/fit.json"))
    bound.replace(BINDINGS_PATH, "data/fit.json", "data/typed.json")
    assert "No successful run wrote" in list_findings(bound)[0][2]


def test_an_outdated_value_that_a_macro_names_is_a_warning(bound):
    bound.replace(MAIN, r"\result{gap}.", r"\def\quantity{gap}\result{\quantity}.")
    assert list_findings(bound) == []
    record_run(bound, {"data/fit.json": '{"gap": 0.3}'})
    assert [finding[:2] for finding in list_findings(bound)] == [("warning", BINDINGS_PATH)]


def test_redefining_result_is_an_error(bound):
    add_text(bound, r"\renewcommand{\result}[1]{7}")
    assert "redefines" in list_findings(bound)[0][2]


def test_a_checkout_with_crlf_passes(bound):
    for name in (GENERATED_PATH, BINDINGS_PATH, MAIN):
        bound.write(name, bound.read(name).replace("\n", "\r\n"))
    assert list_findings(bound) == []


def test_an_existing_paper_is_told_the_line_to_add(bound):
    bound.write("paper/v2/main.tex", r"\documentclass{article} \result{gap}")
    line = r"\input{../research-values}"
    output = bound("value", "error", "data/fit.json", "--key", "error").stdout
    assert output.splitlines()[1:] == [
        f"Add this line to the preamble of paper/v2/main.tex: {line}"
    ]
    assert [finding[:2] for finding in list_findings(bound)] == [("error", "paper/v2/main.tex")]
    bound.append("paper/v2/main.tex", line)
    assert list_findings(bound) == []


def test_a_paper_with_its_own_result_macro_passes(research):
    add_text(research, r"\newcommand{\result}[1]{\textbf{#1}} \result{It holds.}")
    assert list_findings(research) == []


@pytest.mark.parametrize(
    ("text", "warning_count"),
    [
        ("The gap is 0.2513.", 1),
        ("The gap is 0.2513. % untraced: exact", 0),
        ("% untraced 0.2513: exact\nThe gap is 0.2513.", 0),
        ("% untraced 0.125: exact\nThe gap is 0.2513.", 1),
        ("% untraced: exact\nFirst.\nThe gap is 0.2513.", 1),
        ("The gap is 0.2513. % untraced", 2),
        ("% untraced: inputs\n\\begin{tabular}{ll}\na & 0.125 \\\\\nb & 1.5\n\\end{tabular}", 0),
    ],
)
def test_an_untraced_number_is_a_warning_unless_declared(research, text, warning_count):
    add_text(research, text)
    assert [finding[:2] for finding in list_findings(research)] == [
        ("warning", MAIN)
    ] * warning_count


def test_a_generated_table_and_a_card_trace_numbers(research):
    research.write("data/table.tex", "The gap is 0.2513.")
    research.write("source.txt", quote := "The critical field of the square lattice is 3.04438.")
    research.write("references.bib", "@misc{note, title={A Note}}")
    add_text(research, "\\input{../data/table} See \\cite{note}.\n\nThe field is 3.04438.")
    assert [finding[1] for finding in list_findings(research)] == [MAIN, "data/table.tex"]
    record_run(research, {"data/table.tex": "The gap is 0.2513."})
    card = ("--quote", quote, "--kind", "theorem", "--scope", "square lattice")
    research("cite", "add", "note", "--source", "source.txt", *card)
    assert list_findings(research) == []
