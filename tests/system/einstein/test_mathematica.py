"""`mathematica` and `wolframscript` in a real sandbox, with Mathics3 as the kernel."""

import pytest

from secdev_newton.provenance.recorded_runs import load_recorded_runs
from secdev_newton.record.log import Log
from tests.testbed.fixtures import open_site_project

SERIES = """\ufeff#!/usr/bin/env wolframscript
Get[FileNameJoin[{DirectoryName[$InputFileName], "lib" <> ".wl"}]]
table = ToExpression[Import["data/series/in.csv"]];
Print["α ", Rest[$ScriptCommandLine], " ", Names["Global`secdev*"]]
Print[FileExistsQ["data/series/un" <> "named.csv"], " ", FileExistsQ["data/more/" <> "x"]]
Export["data/series/out" <> ".csv", square[table]];
Print[1/0]
"value"
""".replace("\n", "\r\n")


@pytest.fixture(scope="module")
def sandbox(main_host, account):
    hosts = {"math": {"host": "127.0.0.1", "python": "/opt/conda/bin/python3.6"}}
    with open_site_project(main_host, account, "mathematica", hosts=hosts) as sandbox:
        sandbox.run_inside("true")  # the first start prints notices
        yield sandbox


def test_a_file_runs_with_its_inputs_and_its_exports_are_returned(sandbox):
    sandbox.write("code/series/run.wls", SERIES)
    sandbox.write("code/series/lib.wl", "square[x_] := x^2\n")
    for name in ("series/in.csv", "series/unnamed.csv", "series/out.csv", "more/x"):
        sandbox.write(f"data/{name}", "2,3\n")
    result = sandbox.run_inside("""mathematica code/series/run.wls --input data/more 'é"]' -- -n""")
    assert result.stdout == 'α {é"], -n} {}\nFalse True\nComplexInfinity\n'
    [backup] = sandbox.root.glob("data/jobs/*/replaced/data/series/out.csv")
    backup_path = backup.relative_to(sandbox.root)
    assert backup.read_text() == "2,3\n"
    assert result.stderr.splitlines()[:4] == [
        "Power::infy: Infinite expression 1 / 0 encountered.",
        f"mathematica: wrote data/series/out.csv (previous version: {backup_path})",
        "mathematica: messages: Power::infy (1)",
        "secdev: Your files were overwritten while the sandbox was busy: data/series/out.csv",
    ]
    assert (sandbox.root / "data/series/out.csv").read_text().strip() == "4,9"


def test_wolframscript_prints_values(sandbox):
    result = sandbox.run_inside("""
        printf 'D[x^3, x]\\nf[x_] :=\\n x + 1\\nf[1]\\nTeXForm[1/y]' > /tmp/all.wl
        wolframscript -file /tmp/all.wl -print all > /tmp/all & cd /tmp
        wolframscript -format CSV -function '{{#2, #1}} &' -args a b
        wait $!; cat /tmp/all""")
    assert result.stdout == "b,a\n3*x^2\n2\n\\frac{1}{y}\n"


def test_failures_give_a_status_although_the_kernel_exits_with_0(sandbox):
    cases = {
        'WriteString["stdout", "1 "]\nf[2]]\nPrint[3]': (1, "1 ", "A syntax error"),
        "Print[1]; Abort[]\nPrint[3]": (1, "1\n", "was aborted"),
        "Catch[Throw[1]]; Throw[oops, tag]": (1, "", "Nothing caught Throw[oops]"),
        'Export["kept.txt", "x"]; Exit[7]': (7, "", "wrote kept.txt"),
        "Print[1]; Exit[0]\nPrint[3]": (0, "1\n", ""),
    }
    for index, code in enumerate(cases):
        sandbox.write(f"cases/{index}", code)
    sandbox.run_inside(
        "set +e; for n in 0 1 2 3 4; do "
        "{ mathematica < cases/$n > cases/$n.out 2> cases/$n.err; echo $? > cases/$n.status; } & "
        "done; wait"
    )
    for index, (status, output, expected_text) in enumerate(cases.values()):
        outputs = {
            suffix: (sandbox.root / f"cases/{index}.{suffix}").read_text()
            for suffix in ("status", "out", "err")
        }
        assert (int(outputs["status"]), outputs["out"]) == (status, output), outputs
        assert expected_text in outputs["err"]


def test_a_timeout_keeps_what_was_printed_and_written(sandbox):
    sandbox.write("good.txt", "complete")
    code = 'Export[#, "so far"]& /@ {"partial.txt", "good.txt"}; Print["begun"]; While[True]'
    result = sandbox.run_inside(f"mathematica --timeout 3s -c '{code}'", status=124)
    assert result.stdout == "begun\n"
    assert "ended after 3s" in result.stderr
    assert (sandbox.root / "partial.txt").read_text() == "so far"
    assert (sandbox.root / "good.txt").read_text() == "complete"
    assert [path.read_text() for path in sandbox.root.glob("good.*.txt")] == ["so far"]


def test_a_run_receives_a_large_output_that_stayed_on_the_math_host(sandbox):
    sandbox.write("data/state.bin", "version1")
    sandbox.write("data/first.txt", "renamed")
    sandbox.write(
        "write-state",
        """stream = OpenWrite["data/state.bin"]; WriteString[stream, "version2\\n"];
        block = Nest[# <> # &, "x", 20]; Do[WriteString[stream, block], {101}]; Close[stream];
        RenameFile["data/first.txt", "data/second.txt"];""",
    )
    assert "stays at math:" in sandbox.run_inside("mathematica write-state").stderr
    assert (sandbox.root / "data/second.txt").read_text() == "renamed"
    read_input = """mathematica -c 'Print[Read["data/state.bin", String]];'"""
    assert sandbox.run_inside(read_input).stdout == "version2\n"
    sandbox.write("data/state.bin", "version3")
    assert "data/state.bin is ambiguous" in sandbox.run_inside(read_input, status=1).stderr


def test_an_export_to_a_missing_directory_suggests_mkdir(sandbox):
    export = """mathematica -c 'Export["data/new/x.csv", 1]'"""
    assert "mkdir -p" in sandbox.run_inside(export, status=1).stderr
    sandbox.run_inside(f"mkdir -p data/new; {export}; test -e data/new/x.csv")


@pytest.mark.parametrize("prefix", ["", "research-run Twice -- "])
def test_a_run_records_the_files_that_the_kernel_used(sandbox, prefix):
    sandbox.write("code/twice.wl", 'Get["code/factor.wl"]; Put[2 factor, "data/twice.txt"]')
    sandbox.write("code/factor.wl", f"factor = {10 + len(prefix)}")
    sandbox.write("code/unused.wl", "")
    sandbox.run_inside(f"touch LOG.md; mkdir -p data; {prefix}mathematica code/twice.wl")
    runs = load_recorded_runs(sandbox.root, Log.read(sandbox.root).sections).runs
    run = max(runs, key=lambda run: run.ended)
    assert (run.kind, run.incomplete_reason) == ("mathematica", "")
    assert run.argv[-2:] == ["mathematica", "code/twice.wl"]
    assert list(run.inputs) == ["code/factor.wl", "code/twice.wl"]
    assert run.outputs.keys() - {run.log_path} == {"data/twice.txt"}
