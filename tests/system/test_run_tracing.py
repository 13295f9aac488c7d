"""Tracing in a real newton sandbox, under its seccomp profile."""

import json

import pytest

COPY_PROGRAM = """\
#include <stdio.h>
int main(void) { return fputc(fgetc(fopen("data/in", "r")), fopen("data/static", "w")) < 0; }
"""
PARALLEL_SCRIPT = """\
import multiprocessing, shutil, h5py
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        pool.apply(shutil.copy, ("data/in", "data/pool"))
    h5py.File("data/replaced.h5", "w").close()
"""
RUN_SCRIPT = """\
gcc -static code/copy.c -o code/copy
code/copy
git config --local --list
python code/parallel.py
mpirun -n 2 sh -c 'cp data/in data/rank$OMPI_COMM_WORLD_RANK'
# PTRACE_TRACEME, as a debugger's child calls it, fails in a process that has a tracer.
python -c 'import ctypes, os; os._exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0))'
"""


@pytest.mark.image("newton")
def test_static_parallel_and_debugged_programs_are_traced(engine_sandbox):
    files = {"data/in": "1", "data/replaced.h5": "old", "code/copy.c": COPY_PROGRAM}
    files |= {"code/parallel.py": PARALLEL_SCRIPT, "code/run.sh": RUN_SCRIPT}
    for name, content in files.items():
        engine_sandbox.write(name, content)
    script = "research-init --yes >&2; research-run T -- sh -e code/run.sh >&2 </dev/null"
    output = engine_sandbox.run_inside(f"{script} && cat .record/provenance/*", "--network", "none")
    run = json.loads(output.stdout)
    assert run["inputs"].keys() == files.keys() - {"data/replaced.h5"}
    assert run["outputs"].keys() == {
        *("code/copy", "data/static", "data/pool", "data/replaced.h5", "data/rank0", "data/rank1"),
        run["log_path"],
    }
    assert (run["incomplete_reason"], run["undeclared_inputs"]) == ("", [])
