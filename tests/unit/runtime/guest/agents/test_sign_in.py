"""Synchronization of the CLIs' credential files with the credential store."""

import json
import os
import time

import pytest

from secdev.guest.agents.sign_in import sync_credentials

OPENCODE, GEMINI = ".local/share/opencode/auth.json", ".gemini/oauth_creds.json"
CODEX = ".codex/auth.json"


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def read_json(path):
    return json.loads(path.read_text())


def make_account(key):
    return {"type": "api", "key": key}


@pytest.fixture
def directories(tmp_path):
    """Two homes and a store."""
    paths = [tmp_path / name for name in ("first", "second", "store")]
    for path in paths:
        path.mkdir()
    return paths


def test_only_tokens_pass_between_projects(directories):
    first, second, store = directories
    private = {"site": {"type": "wellknown", "key": "k", "token": "t"}}
    accounts = {
        "azure": make_account("k") | {"metadata": {"resourceName": "institute"}},
        "copilot": {"type": "oauth", "refresh": "r", "enterpriseUrl": "git.example.org"},
    }
    write_file(first / OPENCODE, accounts | {"other-site": private["site"]})
    write_file(second / OPENCODE, private)
    write_file(store / "gemini.json", {"refresh_token": "r", "credential_source": {"file": "x"}})
    (store / "codex.json").symlink_to(write_file(second / "thesis.json", "{}"))
    sync_credentials(first, store, "shared")
    assert read_json(store / "opencode.json") == accounts
    write_file(store / "opencode.json", accounts | {"https://example.org": private["site"]})
    sync_credentials(second, store, "shared")
    assert read_json(second / OPENCODE) == private | accounts
    assert read_json(second / GEMINI) == {"refresh_token": "r"}
    assert (second / CODEX).resolve() == store / "codex.json"


@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_future_mtime_does_not_overwrite_a_new_sign_in(directories, has_baseline):
    home, _, store = directories
    stored = write_file(store / "opencode.json", {"a": make_account("old")})
    os.utime(stored, (time.time() + 86400,) * 2)
    if has_baseline:
        sync_credentials(home, store, "shared")
    write_file(home / OPENCODE, {"a": make_account("new")})
    sync_credentials(home, store, "shared")
    assert read_json(home / OPENCODE) == read_json(stored) == {"a": make_account("new")}


def test_a_stale_copy_without_a_baseline_does_not_overwrite_the_store(directories):
    home, _, store = directories
    os.utime(write_file(home / GEMINI, {"refresh_token": "spent"}), (1, 1))
    stored = write_file(store / "gemini.json", {"refresh_token": "valid"})
    sync_credentials(home, store, "shared")
    assert read_json(home / GEMINI) == read_json(stored) == {"refresh_token": "valid"}


def test_concurrent_changes_to_different_accounts_are_both_kept(directories):
    first, second, store = directories
    write_file(store / "opencode.json", {"a": make_account("old")})
    for home in (first, second):
        sync_credentials(home, store, "shared")
    write_file(first / OPENCODE, {"a": make_account("new")})
    write_file(second / OPENCODE, {"a": make_account("old"), "b": make_account("added")})
    for home in (first, second, first):
        sync_credentials(home, store, "shared")
    expected = {"a": make_account("new"), "b": make_account("added")}
    assert read_json(first / OPENCODE) == read_json(second / OPENCODE) == expected


def test_directories_in_the_store_do_not_block_a_sign_in(directories):
    home, _, store = directories
    for name in ("codex.json", "opencode.json", "gemini.json", ".credentials.json"):
        write_file(store / name / "file", "")
    write_file(home / CODEX, {"OPENAI_API_KEY": "k"})
    write_file(home / GEMINI, {"refresh_token": "r"})
    sync_credentials(home, store, "shared")
    assert read_json(store / "codex.json") == {"OPENAI_API_KEY": "k"}
    assert read_json(store / "gemini.json") == {"refresh_token": "r"}
    assert not (store / ".credentials.json").exists()


def test_a_sign_out_lasts_but_a_damaged_copy_is_restored(directories):
    home, _, store = directories
    write_file(store / "opencode.json", {"a": make_account("k")})
    write_file(store / "gemini.json", {"refresh_token": "r"})
    write_file(store / "codex.json", {"OPENAI_API_KEY": "k"})
    sync_credentials(home, store, "project")
    write_file(home / OPENCODE, '{"a": ')
    sync_credentials(home, store, "project")
    assert read_json(home / OPENCODE) == {"a": make_account("k")}

    write_file(home / OPENCODE, {})
    for login, settings in ((CODEX, ".codex/config.toml"), (GEMINI, ".gemini/settings.json")):
        write_file(home / settings, "")
        (home / login).unlink()
    sync_credentials(home, store, "project")
    assert [read_json(path) for path in store.iterdir()] == [{}, {}]
    assert [(home / login).exists() for login in (CODEX, GEMINI)] == [False, False]


def test_changing_the_scope_neither_loses_nor_shares_an_unsynchronized_sign_in(directories):
    home, project_store, shared_store = directories
    shared = write_file(shared_store / "opencode.json", {"a": make_account("shared")})
    sync_credentials(home, project_store, "project")
    write_file(home / OPENCODE, {"a": make_account("own")})
    (home / CODEX).unlink()
    write_file(home / CODEX, {"OPENAI_API_KEY": "own"})

    sync_credentials(home, shared_store, "shared")
    assert read_json(home / OPENCODE) == read_json(shared) == {"a": make_account("shared")}
    assert not (shared_store / "codex.json").exists()

    sync_credentials(home, project_store, "project")
    assert read_json(project_store / "opencode.json") == {"a": make_account("own")}
    assert read_json(project_store / "codex.json") == {"OPENAI_API_KEY": "own"}
    assert [path.name for path in (home / OPENCODE).parent.iterdir()] == ["auth.json"]
