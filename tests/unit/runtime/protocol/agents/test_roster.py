"""The roster, which the host reads from untrusted files."""

import json
import os

from hypothesis import given
from hypothesis import strategies as st

from secdev.protocol.agents.roster import read_roster
from tests.support.agents import AGENT_STATUS


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def test_each_agent_shows_its_own_last_log_entry(tmp_path):
    for name in ("ada", "bob"):
        write_file(tmp_path / f".secdev/agents/{name}/status.json", AGENT_STATUS)
    entries = [("First", "ada"), ("Second \x1b[2J", "ada"), ("Third", "shell")]
    log = "".join(
        f"## 2027-01-02 10:00 UTC  {title}\r\n- **Author:** {author}\r\n"
        for title, author in entries
    )
    write_file(tmp_path / "LOG.md", log)
    ada, bob = read_roster(tmp_path, tmp_path, tmp_path)
    assert (ada.last_log_entry, bob.last_log_entry) == (
        r"2027-01-02 10:00 UTC  Second \x1b[2J",
        None,
    )
    assert ada.state == "stopped"


def test_the_roster_ignores_symlinks_and_fifos(tmp_path):
    agents = tmp_path / ".secdev/agents"
    real = write_file(agents / "real/status.json", AGENT_STATUS)
    (agents / "linked").symlink_to(real.parent)
    (agents / "pipe").mkdir()
    os.mkfifo(agents / "pipe/status.json")
    (tmp_path / "LOG.md").symlink_to(
        write_file(tmp_path / "other", "## 2027-01-02 10:00 UTC  Secret")
    )
    agents = read_roster(tmp_path, tmp_path, tmp_path)
    assert [(agent.name, agent.last_log_entry) for agent in agents] == [("real", None)]


VALUES = st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=6)


@given(changes=st.dictionaries(st.sampled_from(sorted(AGENT_STATUS)), VALUES, max_size=2))
def test_no_status_file_breaks_the_report(tmp_path_factory, changes):
    home = tmp_path_factory.getbasetemp() / "hostile-status"
    write_file(home / ".secdev/agents/ada/status.json", AGENT_STATUS | changes)
    for agent in read_roster(home, home, home):
        assert "\n" not in agent.format_summary() + "".join(agent.format_lines())
        json.dumps(agent.to_json(), allow_nan=False)
