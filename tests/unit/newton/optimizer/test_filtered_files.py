"""Files with a git filter, whose stored blob differs from the working file."""

from types import SimpleNamespace

import pytest

from secdev.common.errors import SecdevError
from secdev.sandbox.project import Project
from secdev_newton.optimizer.host import held_out


def test_filtered_file_is_refused_before_the_evaluation(repository):
    (repository.root / ".gitattributes").write_text("*.dat filter=lfs\n")
    repository.run_git("lfs", "install", "--local")
    repository.run_experiment({"optimizer.py": "next"}, "kept")
    with pytest.raises(SecdevError, match=r"optimizer/weights\.dat has the git filter `lfs`"):
        repository.run_experiment({"weights.dat": "weights"}, "kept")
    assert repository.read_files()["weights.dat"] == "weights"


def test_held_out_data_in_the_lfs_store_is_refused(repository, tmp_path):
    source = tmp_path / "held-out"
    source.mkdir()
    (source / "labels.dat").write_text("labels")
    run = SimpleNamespace(project=Project.from_path(repository.root))
    held_out._check_unseen(run, source)

    repository.run_git("lfs", "clean", input=b"labels")
    with pytest.raises(SecdevError, match="Git LFS store holds"):
        held_out._check_unseen(run, source)
