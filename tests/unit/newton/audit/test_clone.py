"""The warnings of what a clone would lack."""

from tests.support.recorded_runs import add_claim, record_run


def list_warnings(research):
    findings = [finding for finding in research.list_findings() if finding["check"] == "clone"]
    assert all(finding["severity"] == "warning" for finding in findings)
    return [(finding["message"].rpartition(": ")[2], finding["remedy"]) for finding in findings]


def test_uncommitted_files_give_one_warning_until_they_are_committed(research):
    research.write("code/gap.py", "old")
    research.commit()
    research.write("code/gap.py", "new")
    run = record_run(research, {"data/my gap.csv": "0.25", "data/unused.csv": "1"}, ["code/gap.py"])
    add_claim(research, "data/my gap.csv")
    manifest_path = f".record/provenance/{run.id}.json"
    assert list_warnings(research) == [
        (
            f"{manifest_path}, code/gap.py, data/my gap.csv.",
            f"Run: git add -- {manifest_path} code/gap.py 'data/my gap.csv' && git commit",
        )
    ]
    research.commit()
    assert list_warnings(research) == []


def test_ignored_bulk_data_counts_only_as_evidence_or_if_no_replay_recreates_it(research, tmp_path):
    raw_names = [f"data/raw/{index}.dat" for index in range(7)]
    for name in (*raw_names, tmp_path / "mounted.dat"):
        research.write(name, "1")
    record_run(research, {"data/state.h5": "2"}, [*raw_names, str(tmp_path / "mounted.dat")])
    record_run(research, {"data/job.h5": "3"}, kind="job")
    record_run(research, {"data/gap.npy": "4"}, ["data/state.h5", "data/job.h5"])
    entry_id = add_claim(research, "data/gap.npy")
    research.commit()
    assert [names for names, _ in list_warnings(research)] == [
        f"data/job.h5, {', '.join(raw_names[:4])} and 3 more.",
        "data/gap.npy.",
        f"{tmp_path}/mounted.dat.",
    ]
    research.git("add", "--force", "data")
    research.commit()
    assert len(list_warnings(research)) == 1
    research.add_entry("Wrong", "--corrects", entry_id)
    assert list_warnings(research) == []
