import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev.common.yaml_file import parse_mapping
from secdev_einstein.host import site_file, ssh_config
from secdev_einstein.host.site import Address, Caps
from secdev_einstein.host.site_schema import SiteManifest

MINIMAL = "hosts: {cluster: login.example.org}\n"


def parse_manifest(text):
    return site_file.parse_site(parse_mapping(text, "site.yaml"), Path("site.yaml"))


def test_the_example_is_valid_as_it_is_and_with_every_key_in_use():
    text = site_file.EXAMPLE_PATH.read_text()
    default_host = parse_manifest(text).get_host("cluster")
    assert (default_host.allowed_levels, default_host.network, default_host.time_limit) == (
        ("full",),
        False,
        600,
    )
    site = parse_manifest(
        re.sub(r"^( *)# ( *(?:\w+:(?: |$)|- ))", r"\1\2", text, flags=re.MULTILINE)
    )
    assert site.slurm.caps == Caps(jobs=200, time=172800, gpus=4, core_hours=20000)
    assert site.get_host("gpu").jump == Address("gate.example.org", 22, "alice")
    assert site.get_host("math").setup == ("module load gcc openmpi", "module load mathematica")
    assert all(
        re.search(rf"^(# )?{key}:", text, re.MULTILINE) for key in SiteManifest.__struct_fields__
    )


def test_a_host_overrides_what_is_shared():
    site = parse_manifest("""
        user: alice
        jump: gate:2200
        hosts:
          math: {host: m, jump: none, confinement: None}
          gpu: bob@[2001:db8::1]:2222
    """)
    assert site.home_host.address == Address("2001:db8::1", 2222, "bob")
    assert site.home_host.jump == Address("gate", 2200, "bob")
    assert (site.get_host("math").jump, site.get_host("math").allowed_levels) == (
        None,
        ("full", "files", "none"),
    )
    with pytest.raises(SecdevError, match="has no cluster host"):
        site.get_host("cluster")


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("", "names no host"),
        ("hosts: {cluster: {user: a}}", "hosts.cluster has no host"),
        ("hosts: {clsuter: a}", "hosts.clsuter is an unknown key.\nDid you mean cluster"),
        ("hosts: {cluster: -oProxyCommand=x}", "hosts.cluster.host cannot be"),
        ('hosts: {cluster: {host: "a\\n  ProxyCommand x"}}', "hosts.cluster.host cannot be"),
        (MINIMAL + "port: 70000", "from 1 to 65535"),
        (MINIMAL + "projects: secdev", "projects cannot be"),
        (MINIMAL + "projects: ~/a/../..", "projects cannot be"),
        (MINIMAL + "scratch: $SCRATCH/x", "scratch cannot be"),
        (MINIMAL + "confinement: off", "full, files, none"),
        (MINIMAL + "network: 1", "true or false"),
        (MINIMAL + "time_limit: 10", "with a unit"),
        (MINIMAL + "slurm: {caps: {time: 1:30}}", "slurm.caps.time"),
        (MINIMAL + "slurm: {account: 123}", "in quotes"),
        (MINIMAL + "name: ../x", "name cannot be"),
        (MINIMAL + "version: 2", "version is not 1"),
    ],
)
def test_errors_name_the_file_and_the_key(text, expected_error):
    with pytest.raises(SecdevError, match=rf"(?s)^site\.yaml: .*{expected_error}"):
        parse_manifest(text)


_KEYS = st.sampled_from([*SiteManifest.__struct_fields__, "host", "cluster", "caps", "time", 1])


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1@:[]/~ \n%", max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
)


@given(st.dictionaries(_KEYS, _VALUES, max_size=2), _VALUES | st.just("login"))
def test_any_content_gives_a_safe_ssh_config_or_an_error(extra_content, host):
    try:
        site = site_file.parse_site({"hosts": {"gpu": host}, **extra_content}, Path("site.yaml"))
    except SecdevError:
        return
    config = ssh_config.render_config(site, site.home_host)
    assert all(len(line.split()) == 2 and "%" not in line for line in config.splitlines())


def test_stored_content_with_nulls_and_padded_text_loads_with_the_defaults():
    content = {
        "hosts": {"cluster": " login.example.org\n", "gpu": None},
        **dict.fromkeys(("user", "jump", "setup", "projects", "time_limit")),
        "slurm": {"caps": {"jobs": None, "core_hours": 1000}},
        "mathematica": {"seats": None, "licence_ports": None},
    }
    site = site_file.parse_site(content, Path("site.yaml"))
    assert site == parse_manifest(MINIMAL + "slurm: {caps: {core_hours: 1000}}")
    assert (site.mathematica.licence_ports, repr(site.slurm.caps.core_hours)) == ((16286,), "1000")
