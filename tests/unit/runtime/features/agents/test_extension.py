"""Which credential store and which keys a sandbox gets."""

import json

import pytest

from secdev.features.agents.extension import AgentExtension, get_credential_store
from secdev.launcher.flags import Flags
from secdev.sandbox.options import Options
from secdev.sandbox.project import get_state_root


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def read_json(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("stored_scope", ["shared", "project"])
def test_version_1_options_get_the_project_scope_and_keep_the_rest(project, stored_scope):
    record = {"version": 1, "cpus": 2.0, "memory": None, "gpus": None, "mounts": [], "env": ["A"]}
    record |= {"allow": ["github"], "network": "listed", "sign_in": stored_scope}
    write_file(project.state / "options.json", record)
    options = Options.load(project)
    assert options == Options(cpus=2, env=("A",), allow=("github",), sign_in="project")
    assert get_credential_store(project, options) == project.state / "credentials"

    Flags(sign_in="shared").apply_to(options).save(project)
    assert get_credential_store(project, Options.load(project)) == get_state_root() / "credentials"


def test_the_first_start_after_the_upgrade_keeps_and_mentions_the_shared_store(project):
    shared = write_file(get_state_root() / "credentials/codex.json", {"OPENAI_API_KEY": "k"})
    for directory in (project.home / ".secdev", project.daemon_directory):
        directory.mkdir(parents=True)
    assert "--sign-in shared" in AgentExtension(project).prepare_start()[0]
    assert AgentExtension(project).prepare_start() == []
    assert read_json(shared) == {"OPENAI_API_KEY": "k"}
    assert list((project.state / "credentials").iterdir()) == []


def test_a_key_is_withheld_while_its_remembered_base_url_is_unset():
    options = Options(env=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"))
    environment = {"OPENAI_BASE_URL": "https://llm.example.org"}
    assert options.list_forwarded_variables(environment) == list(options.env)
    assert options.list_forwarded_variables({}) == ["ANTHROPIC_API_KEY", "OPENAI_BASE_URL"]
