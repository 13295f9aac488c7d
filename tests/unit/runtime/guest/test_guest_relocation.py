import json
import subprocess
import sys

import pytest

from secdev.guest.relocation import PathRewriter, apply_move, move_claude_conversations


@pytest.mark.parametrize("name", ["renamed", "Ada's new study"])
def test_scripts_and_editable_installs_work_after_a_move(tmp_path, name):
    home, old_root = tmp_path / "home", tmp_path / "study"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", old_root / "env"], check=True)
    [packages] = old_root.glob("env/lib/*/site-packages")
    (packages / "model.pth").write_text(f"{old_root}/src\n")
    (old_root / "src").mkdir()
    (old_root / "src/model.py").write_text("print('imported')")
    (old_root / "env/bin/tool").write_text(f"#!{old_root}/env/bin/python\nimport model\n")
    (old_root / "env/bin/tool").chmod(0o755)
    root = old_root.rename(tmp_path / name)
    for _ in range(2):
        assert apply_move(home, root, [(str(old_root), str(root))]) == []
        assert subprocess.check_output([root / "env/bin/tool"]) == b"imported\n"


def test_only_complete_paths_are_rewritten_and_json_stays_valid():
    rewriter = PathRewriter([("/data/study", '/data/"new"')])
    unrelated_paths = ["/data/study2", "/data/study two", "/mnt/data/study"]
    text = rewriter.rewrite_text(json.dumps(["/data/study/a", *unrelated_paths]), ".json")
    assert json.loads(text) == ['/data/"new"/a', *unrelated_paths]


def test_stored_transcript_paths_stay_valid_through_a_move_and_back(tmp_path):
    projects = tmp_path / ".claude/projects"
    (projects / "-a").mkdir(parents=True)
    (projects / "-a/1.jsonl").write_text("turn")
    for old_root, new_root in (("/a", "/b"), ("/b", "/a")):
        move_claude_conversations(tmp_path, old_root, new_root)
        assert not (projects / new_root.replace("/", "-")).is_symlink()
        assert {(projects / name / "1.jsonl").read_text() for name in ("-a", "-b")} == {"turn"}
