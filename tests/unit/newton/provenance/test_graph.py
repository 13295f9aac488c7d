import random

from secdev_newton.provenance.graph import FileVersion, ProvenanceGraph
from secdev_newton.provenance.models import RunManifest


def build_run(index, inputs, outputs):
    fields = {"title": "", "argv": [], "directory": ".", "root": "/", "image": "", "exit_status": 0}
    return RunManifest(
        id=str(index), started=index, ended=index, inputs=inputs, outputs=outputs, **fields
    )


def test_each_run_in_a_chain_follows_its_producers_whatever_the_history():
    generator = random.Random(1)

    def choose_versions():
        return {path: generator.choice("12") for path in generator.sample("abcdef", 2)}

    for _ in range(50):
        runs = [build_run(index, choose_versions(), choose_versions()) for index in range(40)]
        graph = ProvenanceGraph(runs)
        chain = graph.list_chain(FileVersion(*item) for run in runs for item in run.outputs.items())
        assert chain
        for index, run in enumerate(chain):
            for item in run.inputs.items():
                assert graph.find_producer(FileVersion(*item), run) in (None, *chain[:index])


def test_the_chain_of_a_file_rebuilt_by_many_appends_has_the_latest_runs():
    run_count = 1500
    runs = [
        build_run(start + index, {"x": str(index - 1)} if index else {}, {"x": str(index)})
        for start in (0, run_count)
        for index in range(run_count)
    ]
    reader = build_run(run_count - 0.5, {"x": str(run_count - 1)}, {"y": "1"})
    chain = ProvenanceGraph([*runs, reader]).list_chain([FileVersion("y", "1")])
    assert chain == [*runs[run_count:], reader]
