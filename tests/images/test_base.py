"""The tools of base, each with a real task."""

import json

import pytest

IMAGE = "base"


def test_git_ripgrep_and_jq(image_host):
    output = image_host.run_script("""
        git init -q . && echo '{"energy": -0.5}' >result.json && git add result.json
        git -c user.name=A -c user.email=a@example.org commit -qm Result && rm result.json
        git checkout -q result.json && rg -l '"energy"' . | xargs jq .energy
    """)
    assert output == "-0.5"


def test_an_editor_works_in_tmux(image_host):
    output = image_host.run_script("""
        tmux() { command tmux -S ./socket "$@"; }
        tmux new-session -d 'bash -lc "$EDITOR note.txt"'
        until tmux capture-pane -p | grep -q 'GNU nano'; do sleep 0.05; done
        tmux send-keys -l 'Schrödinger'
        tmux send-keys C-s C-x
        while tmux has-session 2>/dev/null; do sleep 0.05; done
        vim -es -u NONE -c 's/$/ equation/' -c wq note.txt </dev/null && cat note.txt
    """)
    assert output == "Schrödinger equation"


def test_time_zones_terminals_and_text(image_host):
    assert image_host.check_output("TZ=Asia/Calcutta date -d @0 +%H:%M") == "05:30"
    assert image_host.check_output("printf ħω | wc -m") == "2"
    for terminal in ("tmux-256color", "alacritty", "foot", "kitty"):
        assert image_host.check_output("tput -T %s colors", terminal) == "256"


def test_node_and_curl_use_a_proxy(image_host):
    assert image_host.run_script("node proxy.mjs").split() == ["http://arxiv.invalid/"] * 2


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("claude mcp add --scope user probe -- cat", ".claude.json"),
        ("codex mcp add probe -- cat", ".codex/config.toml"),
        ("gemini mcp add --scope user probe cat", ".gemini/settings.json"),
    ],
)
def test_an_agent_cli_edits_its_settings(image_host, command, settings):
    clean_environment = 'env -i PATH="$PATH" HOME="$PWD"'
    assert "probe" in image_host.run_script(f"{clean_environment} {command} >&2; cat {settings}")


def test_opencode_reads_its_settings(image_host):
    output = image_host.run_script("""
        echo '{"username": "probe"}' >opencode.json
        env -i PATH="$PATH" HOME="$PWD" OPENCODE_DISABLE_MODELS_FETCH=1 opencode debug config --pure
    """)
    assert json.loads(output)["username"] == "probe"


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
def test_python_packages_go_to_the_home_and_build_on_the_images(image_host, installer):
    """Offline, the dependency on pip can only be met by the image's own."""
    name = installer.replace(" ", "_") + "_probe"
    output = image_host.run_script(f"""
        python make_package.py wheel {name} pip
        {installer} install --quiet --no-index ./{name}-1.0-py3-none-any.whl
        cd / && python -c 'import {name}, pip; print({name}.__file__, pip.__file__)'
    """)
    installed_path, image_pip_path = output.split()
    assert installed_path.startswith("/home/secdev/.venv/")
    assert image_pip_path.startswith("/opt/secdev-python/")
    assert image_host.check_output("find ~/.venv -name 'pip-*'") == ""


def test_the_agents_packages_cannot_break_secdevs_commands(image_host):
    output = image_host.run_script("""
        python make_package.py wheel secdev && pip install --quiet --no-index ./secdev-*.whl
        trap 'pip uninstall --quiet --yes secdev; rm ~/.venv/bin/host_info' EXIT
        install /usr/bin/false ~/.venv/bin/host_info
        python -c 'import secdev; assert "/home/" in secdev.__file__'
        host_info --json
    """)
    assert json.loads(output)["cpus"] > 0


def test_npm_and_micromamba_install_into_the_home(image_host):
    output = image_host.run_script("""
        python make_package.py npm npm-probe && npm install --global --offline ./npm-probe.tgz >&2
        python make_package.py conda conda-probe
        micromamba install --yes --override-channels --channel "file://$PWD/channel" conda-probe >&2
        cd / && npm-probe && conda-probe
    """)
    assert output.split() == [
        "/home/secdev/.local/bin/npm-probe",
        "/home/secdev/.conda/bin/conda-probe",
    ]
