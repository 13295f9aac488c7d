"""Which directories the user's git config makes read-only, and which configs fail the start."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev.features.git_sync.commands import find_programs


def list_read_only_paths(pair, setup):
    pair.run_as_user(f"git init -q; mkdir tools; touch tools/x root.sh; {setup}")
    root, mounts = pair.project.root, pair.extension.get_requirements().mounts
    read_only_mounts = [
        mount for mount in mounts if root in mount.target.parents and not mount.writable
    ]
    assert all(mount.required for mount in read_only_mounts)
    return sorted(str(mount.target.relative_to(root)) for mount in read_only_mounts)


@pytest.mark.parametrize(
    ("setup", "expected_directories"),
    [
        ("git config core.pager 'less -R'; git config alias.l 'log ./tools/x'", []),
        ("git config filter.lfs.process 'git-lfs filter-process'", []),
        ("git config filter.nb.clean 'python3 -P -m nbstripout'", []),
        ("git config core.hooksPath ../outside", []),
        ("git config core.hooksPath tools", ["tools"]),
        ("git config --global core.hooksPath absent/hooks", ["absent"]),
        ("git config include.path ../tools/config", ["tools"]),
        ("git config core.fsmonitor tools/x", ["tools"]),
        (
            "git config --global diff.x.textconv 'sh \"$(git rev-parse --show-toplevel)/tools/x\"'",
            ["tools"],
        ),
        ("git config alias.t '!cd . && ./tools/x'", ["tools"]),
        ("ln -s ../../tools/x .git/hooks/pre-commit", ["tools"]),
        ("mkdir h; ln -s ../tools/x h/pre-commit; git config core.hooksPath h", ["h", "tools"]),
        ("ln -s project/tools ../hooks; git config core.hooksPath $PWD/../hooks", ["tools"]),
        (
            "git config -f ../more core.hooksPath tools;"
            "git config includeIf.onbranch:later.path $PWD/../more",
            ["tools"],
        ),
        ("mkdir -p v/bin; touch v/pyvenv.cfg; git config filter.f.clean v/bin/f", ["v", "v/bin"]),
        ("git init -q lib; (cd lib; c x); git add lib", ["lib"]),
        ("git init -q --separate-git-dir=.bare", [".bare", ".git"]),
    ],
)
def test_directories_become_read_only(empty_pair, setup, expected_directories):
    assert list_read_only_paths(empty_pair, setup) == expected_directories


@pytest.mark.parametrize(
    ("setup", "expected_message"),
    [
        ("git config include.path ../.gitconfig", ".gitconfig"),
        ("git config core.hooksPath .", "core.hooksPath"),
        ("ln -s tools link; git config core.hooksPath link", "link"),
        ("git config filter.f.smudge 'python3 root.sh'", "root.sh"),
        ("git config filter.nb.clean '/usr/bin/python3 -m nbstripout'", "add -P"),
        ("ln -s ../../root.sh .git/hooks/pre-commit", "pre-commit"),
        ("ln tools/x .git/hooks/pre-commit", "hard link"),
        ("mv $GIT_CONFIG_GLOBAL dot; ln -s $PWD/dot $GIT_CONFIG_GLOBAL", "git config"),
        ("mv .git real; ln -s real .git", "is a link"),
        ("echo junk > .git/HEAD", "not a working git directory"),
    ],
)
def test_unprotectable_config_fails_the_start(empty_pair, setup, expected_message):
    with pytest.raises(SecdevError, match=expected_message) as raised:
        list_read_only_paths(empty_pair, setup)
    assert raised.value.hint


def test_warnings_are_shown_once(empty_pair):
    empty_pair.run_as_user(
        "git init -q; git config alias.t '!./test.sh'; cp .git/hooks/pre-commit{.sample,}"
    )
    first_output = "\n".join(empty_pair.extension.prepare_start())
    assert "`git t` runs" in first_output
    assert "hooks (pre-commit)" in first_output
    assert empty_pair.extension.prepare_start() == []


@pytest.mark.parametrize(
    ("command", "expected_paths"),
    [
        ("sed -e s/a/b/", []),
        ("sed -f t/x.sed", ["t/x.sed"]),
        ("A=1 env bash -c 'cat | t/x' && perl -pe s/a/b/", ["t/x"]),
        ("python3 -W ignore t/x.py -m", ["t/x.py"]),
        ("python3 -Im json.tool", []),
        ("python -mjson.tool", ["."]),
        ("uv run nbstripout", ["."]),
        ("!f() { git log origin/main; }; f", []),
    ],
)
def test_find_programs(command, expected_paths):
    assert list(find_programs(command)) == list(map(Path, expected_paths))


@given(
    st.lists(st.sampled_from([*"'\"\\;|&()~\n$é", "sh", "-c", "-f", "awk", "python", " ", "a/b"]))
)
def test_any_command_can_be_parsed(fragments):
    assert all(isinstance(path, Path) for path in find_programs("".join(fragments)))
