"""Connects the CLIs' credential files in the home to the mounted credential store.

The store is the project's own, or the shared one with `--sign-in shared`. Claude Code uses it
directly. Codex reaches it by a symlink, and locks the target while it spends a refresh token.
OpenCode and Gemini CLI would load settings from their files, so they get working copies, and only
tokens are synchronized. Changes are detected by content: another project can set any mtime.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from secdev.common.storage import (
    create_directory,
    hold_file_lock,
    rename_durably,
    save_record,
    write_atomically,
)
from secdev.guest.agents.adapter import JsonObject, read_json
from secdev.protocol import layout
from secdev.protocol.agents import paths

_OPENCODE_FIELDS = ("type", "key", "access", "refresh", "expires", "accountId", "enterpriseUrl")
_GEMINI_FIELDS = ("access_token", "refresh_token", "id_token", "token_type", "scope", "expiry_date")
_GEMINI_ACCOUNT = "account"
_CODEX_FILE = "codex.json"
_GEMINI_FILE = "gemini.json"

# The digest of each account in one file at its last synchronization; None before the first.
Baseline = dict[str, str] | None


def sync_credentials(
    home: Path = layout.HOME, store: Path = paths.CREDENTIAL_STORE, scope: str | None = None
) -> None:
    """Synchronize `home` with `store`. A file that fails is reported and does not stop a start."""
    scope = scope or os.environ[paths.SCOPE_VARIABLE]
    state_path = home / ".secdev/sign-in.json"
    create_directory(state_path.parent)
    with hold_file_lock(state_path.with_suffix(".lock")):
        stored_files = read_json(state_path).get("files", {})
        files = dict(stored_files)
        for name in (paths.CLAUDE_CREDENTIALS.name, *paths.CREDENTIAL_FILES):
            try:
                _remove_non_file(store / name)
                if name in paths.CREDENTIAL_FILES:
                    state = files.get(name, {"scope": scope, "baselines": {}})
                    files[name] = _sync_file(
                        home / paths.CREDENTIAL_FILES[name], store / name, state, scope
                    )
            except OSError as error:
                print(f"Cannot synchronize the sign-in {store / name}: {error}", file=sys.stderr)
        if files != stored_files:
            save_record(state_path, {"files": files})


def _remove_non_file(path: Path) -> None:
    if path.is_symlink():
        path.unlink()  # it would resolve to this project's files
    elif path.exists() and not path.is_file():
        path.rename(path.with_name(f"{path.name}.invalid-{os.urandom(4).hex()}"))


def _sync_file(local: Path, stored: Path, state: JsonObject, scope: str) -> JsonObject:
    """Return the new `state`: the scope to which `local` belongs, and a baseline per scope."""
    create_directory(local.parent)
    baselines = dict(state["baselines"])
    if (previous_scope := state["scope"]) != scope:
        # The previous scope's store is not mounted, so unsynchronized changes wait for its return.
        if _has_local_changes(local, stored.name, baselines.get(previous_scope)):
            rename_durably(local, Path(f"{local}.{previous_scope}"))
        else:
            local.unlink(missing_ok=True)
            baselines.pop(previous_scope, None)
        if (saved_copy := Path(f"{local}.{scope}")).exists():
            rename_durably(saved_copy, local)
    synchronize = _sync_symlink if stored.name == _CODEX_FILE else _sync_copy
    baselines[scope] = synchronize(local, stored, baselines.get(scope))
    return {"scope": scope, "baselines": baselines}


def _has_local_changes(local: Path, name: str, baseline: Baseline) -> bool:
    if local.is_symlink() or not local.exists():
        return False
    return name == _CODEX_FILE or _digest_accounts(_read_accounts(local, name)) != baseline


def _sync_symlink(local: Path, stored: Path, baseline: Baseline) -> Baseline:
    if local.is_symlink():
        return {}
    if local.exists():  # a sign-out removed the symlink, and a sign-in followed
        if not (content := read_json(local)):
            return baseline
        write_atomically(stored, json.dumps(content), mode=0o600)
        local.unlink()
    elif baseline is not None and local.with_name("config.toml").exists():
        stored.unlink(missing_ok=True)  # a sign-out, and not a deletion of Codex's whole directory
    local.symlink_to(stored)
    return {}


def _sync_copy(local: Path, stored: Path, baseline: Baseline) -> Baseline:
    """Merge by account: one that changed in `local` since `baseline` wins, else the stored one."""
    name = stored.name
    local_accounts = _read_accounts(local, name)
    local_tokens = _FILTERS[name](local_accounts)
    stored_tokens = _FILTERS[name](_read_accounts(stored, name))
    local_digests = _digest_accounts(local_tokens)
    if baseline is None:  # only the mtimes tell which file is newer
        both_exist = local.exists() and stored.exists()
        is_stale = both_exist and local.stat().st_mtime < stored.stat().st_mtime <= time.time()
        baseline = local_digests if is_stale else {}
    changed = {
        account: tokens
        for account, tokens in local_tokens.items()
        if local_digests[account] != baseline.get(account)
    }
    merged = local_tokens | stored_tokens | changed
    if _records_sign_outs(local, name):
        for account in baseline.keys() - local_accounts.keys():
            if baseline[account] == _digest_accounts(merged).get(account):
                del merged[account]
    if merged != stored_tokens:
        _write_accounts(stored, name, merged)
    # An account of a type that is not synchronized stays as it is.
    private_accounts = local_accounts.keys() - local_tokens.keys()
    incoming = {
        account: tokens
        for account, tokens in merged.items()
        if tokens != local_tokens.get(account) and account not in private_accounts
    }
    if incoming:
        _write_accounts(local, name, local_accounts | incoming)
    return _digest_accounts(merged)


def _records_sign_outs(local: Path, name: str) -> bool:
    """Whether an account's absence from `local` is a sign-out, and not damage or a deletion."""
    if name == _GEMINI_FILE:  # Gemini CLI signs out by deleting the file
        return not local.exists() and local.with_name("settings.json").exists()
    return local.is_file() and (bool(read_json(local)) or local.read_bytes().strip() == b"{}")


def _read_accounts(path: Path, name: str) -> JsonObject:
    content = read_json(path)
    return {_GEMINI_ACCOUNT: content} if name == _GEMINI_FILE and content else content


def _write_accounts(path: Path, name: str, accounts: JsonObject) -> None:
    content = accounts.get(_GEMINI_ACCOUNT, {}) if name == _GEMINI_FILE else accounts
    write_atomically(path, json.dumps(content), mode=0o600)


def _digest_accounts(accounts: JsonObject) -> dict[str, str]:
    return {
        account: hashlib.sha256(json.dumps(tokens, sort_keys=True).encode()).hexdigest()
        for account, tokens in accounts.items()
    }


def _select_fields(entry: JsonObject, fields: tuple[str, ...]) -> JsonObject:
    return {name: entry[name] for name in fields if isinstance(entry.get(name), str | int | float)}


def _filter_opencode(accounts: JsonObject) -> JsonObject:
    """Entries of the type "wellknown" are dropped: they name a URL from which to load settings."""
    tokens = {}
    for provider, entry in accounts.items():
        if isinstance(entry, dict) and entry.get("type") in ("api", "oauth"):
            tokens[provider] = _select_fields(entry, _OPENCODE_FIELDS)
            if isinstance(metadata := entry.get("metadata"), dict):
                tokens[provider]["metadata"] = _select_fields(metadata, tuple(metadata))
    return tokens


def _filter_gemini(accounts: JsonObject) -> JsonObject:
    tokens = _select_fields(accounts.get(_GEMINI_ACCOUNT, {}), _GEMINI_FIELDS)
    return {_GEMINI_ACCOUNT: tokens} if tokens else {}


_FILTERS: dict[str, Callable[[JsonObject], JsonObject]] = {
    "opencode.json": _filter_opencode,
    _GEMINI_FILE: _filter_gemini,
}
