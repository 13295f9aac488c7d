"""A YAML value is read as its author meant it, or refused with an error that names its key."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev.common.scalars import parse_boolean, parse_integer, parse_number
from secdev.common.units import parse_duration, parse_size
from secdev.common.yaml_file import load_mapping, parse_mapping, parse_yaml_1_1_mapping
from secdev.images.manifest_file import read_manifest
from secdev.launcher.flags import Flags
from secdev.protocol.plan_header import parse_header
from secdev.sandbox import config
from secdev.sandbox.options import Options
from secdev_einstein.host import site_file
from secdev_newton.calibration import corpus, design
from secdev_newton.citations import cards
from secdev_newton.optimizer.description import parse_description
from secdev_newton.paper import outline
from secdev_newton.supervision.host.settings import load_settings
from secdev_newton.team import config as charter

AMBIGUOUS_SCALARS = [
    *("no", "No", "on", "OFF", "y", "010", "08", "0o7", "0x10", "0b11", "1_000", "+1", "-0"),
    *("1e3", "1e+16", "1.10", "1.", ".5", ".inf", ".nan", "8:00", "1:30:00.5", "=", "<<"),
    *("2027-01-08", "2027-13-45", "2027-01-08T09:30:00", "tRue", "12", "0.25", "9" * 30),
]
TAGS = ["", "!", "!local", "&anchor", "*anchor"] + [
    f"!!{name}"
    for name in [
        "bool",
        "int",
        "float",
        "str",
        "null",
        "binary",
        "timestamp",
        "set",
        "omap",
        "pairs",
        "seq",
        "map",
        "merge",
    ]
]
SCALARS = (
    st.sampled_from(AMBIGUOUS_SCALARS)
    | st.sampled_from(["", "~", "null", "true", "False", "x"])
    | st.text("0123456789_.:-+exob", min_size=1, max_size=8)
)
NODES = st.recursive(
    st.builds("{} {}".format, st.sampled_from(TAGS), SCALARS) | SCALARS | st.text(max_size=4),
    lambda nodes: (
        st.builds("[{}, {}]".format, nodes, nodes) | st.builds("{{{}: {}}}".format, nodes, nodes)
    ),
    max_leaves=3,
)
RUN = "metric: loss\ndirection: min\ntime_per_evaluation: 5s\nseeds: [1]\nbudget: {time: 8h}\n"
SITE = "hosts: {cluster: login.example.org}\n"
DESIGN = """\
version: 1
hypothesis: A checklist helps.
arms:
  plain: {command: review, predictions: {sensitivity: [.5, 0.80]}}
  checklist: {command: review, predictions: {sensitivity: [0, 1]}}
"""


@pytest.fixture
def write_config(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "get_config_directories", lambda: [tmp_path])
    return (tmp_path / "config.yaml").write_text


@settings(max_examples=300)
@given(NODES)
def test_any_node_gives_json_data_or_an_error_that_names_the_file(node):
    text = f"key: {node}\n"
    for parse in (
        lambda: parse_mapping(text, "FILE"),
        lambda: parse_header(f"---\n{text}---\n".encode(), "FILE"),
    ):
        try:
            mapping = parse()
        except SecdevError as problem:
            error_message = problem.message
        else:
            assert json.loads(json.dumps(mapping, allow_nan=False)) == mapping
            continue
        assert error_message.startswith("FILE")
    assert isinstance(parse_yaml_1_1_mapping(text.encode()), dict | None)


@given(
    st.sampled_from(AMBIGUOUS_SCALARS) | st.from_regex(r"-?[0-9][0-9_.:ex]*[0-9]", fullmatch=True)
)
def test_an_unquoted_scalar_keeps_its_source_text(text):
    assert str(parse_mapping(f"key: {text}", "FILE")["key"]) == text


@given(st.dictionaries(SCALARS, SCALARS | st.text(), max_size=4))
def test_strings_dumped_as_yaml_1_1_read_back(mapping):
    assert parse_mapping(yaml.safe_dump(mapping, allow_unicode=True), "FILE") == mapping


@pytest.mark.parametrize(
    "value",
    ["!!bool x", "!!int x", "!!timestamp x", "!!set {a}", "! grep x", "&x y", "*x", "{<<: {a: 1}}"],
)
def test_unsupported_yaml_is_refused_by_key(value):
    assert parse_header(b"---\nouter:\n  inner: !!str 1\n---\n") == {"outer": {"inner": "1"}}
    with pytest.raises(SecdevError, match=r"PLAN\.md, line 3: outer\.inner"):
        parse_header(f"---\nouter:\n  inner: {value}\n---\n".encode())


def test_keys_are_strings():
    assert list(parse_mapping("{no: a, 010: b, 8: c, ~: d}", "FILE")) == ["no", "010", "8", "~"]


@pytest.mark.parametrize(
    ("text", "expected"), [("010", 10), ("08", 8), ("1_000", 1000), ("1e3", 1000), ("0x10", 16)]
)
def test_integers(text, expected):
    assert (parse_integer(text), type(parse_integer(text))) == (expected, int)


@pytest.mark.parametrize("value", ["8:00", "1,000", "nan", "1e999", "٤", "", None, [1]])
def test_invalid_numbers_and_booleans(value):
    for parse in (parse_integer, parse_number, parse_boolean):
        with pytest.raises(ValueError, match="is not"):
            parse(value)


def test_run_description_numbers():
    text = RUN.replace("[1]", "[010, 08, 1e3, 0x10]") + "confidence: .90\nheld_out_seeds: 020"
    description = parse_description(text.encode())
    assert description.seeds == [10, 8, 1000, 16]
    assert (description.confidence, description.held_out_seeds) == (0.9, 20)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("8h", "8:00", "budget.time"),
        ("8h", "8", "budget.time"),
        ("5s", "5", "time_per_evaluation"),
        ("[1]", "[1.000]", "seeds"),
        ("[1]", "[true]", "seeds"),
        ("[1]", "[1]\nmemory: 200000000", "memory"),
    ],
)
def test_run_description_errors(old, new, key):
    with pytest.raises(SecdevError, match=f"{key} cannot be"):
        parse_description(RUN.replace(old, new).encode())


def test_caps(write_config):
    write_config("caps: {processes: 0100, cpus: 1.50, memory: 32g, network: none}")
    assert config.load_caps() == config.Caps(1.5, 32 * 2**30, 100, network="none")


@pytest.mark.parametrize(
    "line",
    ["memory: 32", "idle: 8:00", "idle: 10", "cpus: inf", "network:", "network: no", "network: ~"],
)
def test_caps_errors(write_config, line):
    write_config(f"caps:\n  {line}\n")
    with pytest.raises(SecdevError, match=f"caps.{line.partition(':')[0]}"):
        config.load_caps()


def test_mattermost_names_keep_their_text(write_config):
    write_config("mattermost: {server: a.org, team: no, token: 01234567, supervisors: [007, on]}")
    loaded = load_settings()
    assert (loaded.team, loaded.load_token(), loaded.supervisors) == (
        "no",
        "01234567",
        {"007", "on"},
    )


@pytest.mark.parametrize("line", ["poll: 1:30", "poll: 2", "supervisors:", "supervisors: [null]"])
def test_mattermost_errors(write_config, line):
    write_config(f"mattermost:\n  server: a.org\n  {line}\n")
    with pytest.raises(SecdevError, match=f"mattermost.{line.partition(':')[0]}"):
        load_settings()


def test_units_on_the_command_line():
    assert (parse_size("0"), parse_size("32b"), parse_duration("90")) == (0, 32, 90)
    assert Flags(memory="32g").apply_to(Options()).memory == 32 * 2**30
    with pytest.raises(SecdevError, match="'32' has no unit"):
        Flags(memory="32").apply_to(Options())
    with pytest.raises(SecdevError, match="'8' has no unit"):
        parse_duration("8", require_unit=True)


def test_manifest(tmp_path):
    path = tmp_path / "lab.yaml"
    path.write_text("parent: base\nsandbox: no\nenvironment: {UMASK: 022, API: 1.10, ON: off}")
    manifest = read_manifest(path, tmp_path)
    assert manifest.sandbox is False
    assert manifest.environment == {"UMASK": "022", "API": "1.10", "ON": "off"}


def test_site_file(tmp_path):
    path = tmp_path / "site.yaml"
    path.write_text(SITE + "port: 022\nuser: no\nnetwork: off\nslurm: {account: 0123}")
    site = site_file.load_site(path)
    host = site.hosts["cluster"]
    assert (host.address.port, host.address.user, host.network) == (22, "no", False)
    assert site.slurm.account == "0123"
    path.write_text(SITE + "projects: ~")
    with pytest.raises(SecdevError, match="projects is an unquoted ~"):
        load_mapping(path)


def test_site_content_that_was_stored_from_yaml_1_1_keeps_its_values():
    text = SITE + "port: 022\nnetwork: yes\nprojects: ~\nslurm: {caps: {core_hours: 1.0e+3}}"
    site = site_file.parse_site(json.loads(json.dumps(yaml.safe_load(text))), Path("site.yaml"))
    host = site.hosts["cluster"]
    assert (host.address.port, host.network, site.slurm.caps.core_hours) == (18, True, 1000)


def test_plan_header():
    text = b"---\nlabel: 1.10\nchannel: ~\nunattended: yes\nmulti_agent: no\n---\n"
    expected = {"label": "1.10", "channel": None, "unattended": True, "multi_agent": False}
    assert parse_header(text) == expected
    with pytest.raises(SecdevError, match="multi_agent cannot be 'nope'"):
        parse_header(b"---\nmulti_agent: nope\n---\n")


def test_roster():
    header = b"""---
format: 1
max_rounds: 010
models: {1.10: {cli: codex, model: 5.10}}
roles: {lead: {model: 1.10, does: Plans.}, no: {model: 1.10, does: Writes.}}
phases: {2027-01-08: {by: no, files: a.md, gate: make, cites: yes}}
---
"""
    roster = charter.decode_config(parse_header(header))
    assert (roster.max_rounds, roster.models["1.10"].model) == (10, "5.10")
    assert (roster.phases["2027-01-08"].by, roster.phases["2027-01-08"].cites) == (["no"], True)


def test_outline(tmp_path):
    (tmp_path / ".plan").mkdir()
    (tmp_path / ".plan/own.yaml").write_text("format: 1\nsections: [{title: 1.10, appendix: no}]")
    assert outline.load_outline(tmp_path, "own.yaml").sections == [
        outline.Section("1.10", appendix=False)
    ]


def test_cards_read_back(tmp_path):
    for text in [*AMBIGUOUS_SCALARS, "~", "null", "true"]:
        card = cards.Card("1.10", "result", text, text, text, "paper.pdf", "0" * 63 + "1")
        assert cards.load_card(tmp_path / cards.save_card(tmp_path, card)) == card


def test_corpus(tmp_path):
    (tmp_path / "01.10").write_text("The gap is finite at every coupling.\n")
    (tmp_path / "1.10").write_text("The gap is zero at every coupling.\n")
    listing = (
        "version: 1\nflaws: {no: Wrong.}\npairs: {007: {sound: 01.10, flawed: 1.10, flaw: no}}"
    )
    (tmp_path / "corpus.yaml").write_text(listing)
    label = corpus.load_corpus(tmp_path)["cases"][1]["label"]
    assert (label["pair"], label["flaw"], label["origin"]) == ("007", "no", "1.10")
    (tmp_path / "corpus.yaml").write_text(listing.replace("Wrong.", ""))
    with pytest.raises(SecdevError, match=r"flaws\.no"):
        corpus.load_corpus(tmp_path)


@pytest.mark.parametrize(
    ("line", "key", "frozen_value"),
    [("timeout: 8:00", "timeout", 480), ("timeout: 20", "timeout", 20), ("slack: 010", "slack", 8)],
)
def test_a_design_is_refused_unless_it_was_frozen_as_yaml_1_1(line, key, frozen_value):
    plain_arm = design.parse_design(DESIGN.encode(), "design.yaml").arms["plain"]
    assert plain_arm.predictions == {"sensitivity": [0.5, 0.8]}
    content = (DESIGN + line).encode()
    with pytest.raises(SecdevError, match=key):
        design.parse_design(content, "design.yaml")
    assert getattr(design.parse_frozen_design(content, "design.yaml"), key) == frozen_value
