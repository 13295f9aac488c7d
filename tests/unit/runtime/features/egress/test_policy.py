"""Private and metadata addresses are only passed to the policy; no test connects to them."""

from ipaddress import IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.features.egress.allowlist import ImageHosts, build_policy
from secdev.features.egress.policy import Policy, RefusalError
from secdev.features.egress.resolver import list_interface_networks
from secdev.images.manifest import find_image
from secdev.protocol.addresses import AddressScope, classify_address
from secdev.protocol.destinations import Destination, parse_destination, parse_rule
from secdev.sandbox.network_options import PRESETS
from secdev.sandbox.options import Options

PUBLIC_ADDRESS = "93.184.215.14"
PRIVATE_ADDRESSES = [
    *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.1.1", "224.0.0.1"),
    *("169.254.169.254", "100.100.100.200", "168.63.129.16", "192.0.0.192", "255.255.255.255"),
    *("::1", "::", "fe80::1", "fd00:ec2::254", "fec0::1", "ff02::1", "::127.0.0.1", "2001::1"),
    *("::ffff:169.254.169.254", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::"),
]
IMAGE_HOSTS = ImageHosts(
    ["api.test"],
    {
        "pip": ["index.test:443", "files.test:443"],
        "npm": ["mirror.test:8443"],
        "conda": ["conda.test:443"],
        "mirrors": ["mirror.test:8443"],
    },
)


def build_test_policy(*allow, mode="listed", cap="public"):
    return build_policy(IMAGE_HOSTS, Options(allow=allow, network=mode), cap)


def evaluate_target(policy, target, *dns_results, interface_networks=()):
    """Return the allowed addresses, or the cause of the refusal."""
    addresses = [ip_address(dns_result) for dns_result in dns_results or [PUBLIC_ADDRESS]]
    try:
        allowed_addresses = policy.resolve_destination(
            parse_destination(target, 443), lambda _: addresses, interface_networks
        )
    except RefusalError as refusal:
        return refusal.cause
    return " ".join(map(str, allowed_addresses))


@pytest.mark.parametrize("target", ["api.test", "API.Test.", "api.test:80", "a.b.cdn.test"])
def test_listed_names_are_allowed(target):
    assert evaluate_target(build_test_policy("*.cdn.test"), target) == PUBLIC_ADDRESS


@pytest.mark.parametrize(
    "target",
    [
        "api.test:22",
        "x.api.test",
        "xapi.test",
        "api.test.invalid",
        "cdn.test",
        "xcdn.test",
        PUBLIC_ADDRESS,
    ],
)
def test_similar_names_are_refused(target):
    assert evaluate_target(build_test_policy("*.cdn.test"), target) == "unlisted"


@pytest.mark.parametrize(
    "policy",
    [
        Policy(),
        build_test_policy(),
        build_test_policy("data.test", mode="none"),
        Policy(deny_all_cause="unreadable"),
    ],
)
def test_a_refused_name_is_never_resolved(policy):
    resolved_names = []
    resolve_name = lambda name: resolved_names.append(name) or [ip_address(PUBLIC_ADDRESS)]  # noqa: E731
    assert build_test_policy("data.test").resolve_destination(
        Destination("data.test", 443), resolve_name
    )
    with pytest.raises(RefusalError):
        policy.resolve_destination(Destination("data.test", 443), resolve_name)
    assert resolved_names == ["data.test"]


@pytest.mark.parametrize("address", PRIVATE_ADDRESSES)
def test_private_addresses_need_an_exact_host_and_port_rule(address):
    normalized = str(ip_address(address))
    host = f"[{address}]" if ":" in address else address
    for mode in ("listed", "public"):
        assert (
            evaluate_target(build_test_policy("lab.test:443", mode=mode), "lab.test", address)
            == normalized
        )
        assert evaluate_target(build_test_policy(f"{host}:443", mode=mode), host) == normalized
        near_miss_policy = build_test_policy(
            "lab.test", "lab.test:444", "*.lab.test:443", host, mode=mode
        )
        for target in ("lab.test", "a.lab.test", "api.test", "index.test", host):
            assert evaluate_target(near_miss_policy, target, address) == "private"


def test_only_the_public_addresses_of_a_mixed_dns_result_are_allowed():
    assert (
        evaluate_target(build_test_policy(), "api.test", "127.0.0.1", PUBLIC_ADDRESS, "::1")
        == PUBLIC_ADDRESS
    )


def test_a_configured_mirror_may_be_private_but_a_default_registry_not():
    assert evaluate_target(build_test_policy(), "mirror.test:8443", "10.0.0.5") == "10.0.0.5"
    assert evaluate_target(build_test_policy(), "files.test") == PUBLIC_ADDRESS
    assert evaluate_target(build_test_policy(), "files.test", "10.0.0.5") == "private"


def test_synthetic_addresses_are_allowed_only_for_listed_names():
    public_policy = build_test_policy(mode="public")
    assert evaluate_target(public_policy, "index.test", "198.18.0.7") == "198.18.0.7"
    assert evaluate_target(public_policy, "other.test", "198.18.0.7") == "private"
    assert evaluate_target(public_policy, "198.18.0.7") == "private"


def test_the_hosts_own_network_is_private_whatever_its_addresses():
    campus_networks = [ip_network(f"{PUBLIC_ADDRESS}/24", strict=False)]
    for address in (PUBLIC_ADDRESS, f"::ffff:{PUBLIC_ADDRESS}"):
        assert evaluate_target(build_test_policy(mode="public"), "a.test", address) == str(
            ip_address(address)
        )
        assert (
            evaluate_target(
                build_test_policy(mode="public"),
                "a.test",
                address,
                interface_networks=campus_networks,
            )
            == "private"
        )
    assert ip_network("127.0.0.0/8") in list_interface_networks()


@pytest.mark.parametrize("name", ["localhost", "a.localhost", "nas", "metadata.google.internal"])
def test_local_names_are_refused_unresolved_as_an_upstream_proxy_needs(name):
    build_test_policy(f"{name}:80").check_name(Destination(name, 80))
    with pytest.raises(RefusalError, match="private"):
        build_test_policy(mode="public").check_name(Destination(name, 80))


def test_modes_and_the_admins_cap():
    assert evaluate_target(build_test_policy(mode="public"), "other.test:22") == PUBLIC_ADDRESS
    assert (
        evaluate_target(build_test_policy(mode="public", cap="listed"), "other.test") == "unlisted"
    )
    assert evaluate_target(build_test_policy("api.test:443", mode="none"), "api.test") == "off"
    assert evaluate_target(build_test_policy("api.test:443", cap="none"), "api.test") == "capped"


def test_presets():
    assert evaluate_target(build_test_policy(), "conda.test") == "unlisted"
    assert evaluate_target(build_test_policy("conda"), "conda.test") == PUBLIC_ADDRESS
    assert (
        evaluate_target(build_test_policy("huggingface"), "cas-server.xethub.hf.co")
        == PUBLIC_ADDRESS
    )
    assert (
        evaluate_target(build_test_policy("github"), "release-assets.githubusercontent.com")
        == PUBLIC_ADDRESS
    )
    assert evaluate_target(build_test_policy(*PRESETS), "other.test") == "unlisted"


def test_the_default_list_has_models_and_literature():
    policy = build_policy(ImageHosts(find_image("base").hosts), Options(), "public")
    for name in ("api.anthropic.com", "api.openai.com", "arxiv.org", "doi.org", "api.crossref.org"):
        assert evaluate_target(policy, name) == PUBLIC_ADDRESS
    assert evaluate_target(policy, "github.com") == "unlisted"


@pytest.mark.parametrize(
    ("target", "dns_result", "mode"),
    [
        ("data.test:443", PUBLIC_ADDRESS, "listed"),
        ("data.test:8443", PUBLIC_ADDRESS, "listed"),
        ("api.test:443", "10.0.0.1", "listed"),
        ("[fd00::1]:80", "fd00::1", "public"),
        ("nas:443", "10.0.0.1", "none"),
    ],
)
def test_the_command_in_a_refusal_allows_the_destination(target, dns_result, mode):
    with pytest.raises(RefusalError) as raised:
        build_test_policy(mode=mode).resolve_destination(
            parse_destination(target), lambda _: [ip_address(dns_result)]
        )
    *arguments, entry = raised.value.command.split()
    updated_policy = build_test_policy(
        entry.strip("'"), mode=arguments[-1] if "--network" in arguments else mode
    )
    assert evaluate_target(updated_policy, target, dns_result) == dns_result
    assert updated_policy.would_now_allow(raised.value)
    assert not build_test_policy(mode=mode).would_now_allow(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "evil.test\0.api.test",
            "api.test\n",
            "a b.test",
            "user@api.test",
            "api.test/",
            "-a.test",
        ),
        *("a..test", ".test", "", "api.test:0", "api.test:65536", "api.test:", "api.test:٤٤٣"),
        *("2130706433", "0x7f.1", "127.1", "0177.0.0.1", "1.2.3.0x4", "[fe80::1%eth0]", "::1"),
        *("[1.2.3.4]", "ａpi.test", "K.test".replace("K", "\u212a"), "*.test", "a" * 64 + ".test"),
        "a." * 130 + "test",
    ],
)
def test_ambiguous_hosts_are_rejected(text):
    with pytest.raises(ValueError, match=r"it is|port|address|expected|:"):
        parse_destination(text, 443)


@given(st.text() | st.text("aZ09x.-_:[]*f", max_size=14))
def test_a_parsed_rule_is_ascii_and_round_trips(text):
    try:
        rule = parse_rule(text)
    except ValueError:
        return
    assert parse_rule(str(rule)) == rule
    assert set(str(rule)) <= set("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]*")


@given(st.ip_addresses(v=4))
def test_an_ipv6_form_is_classified_like_its_ipv4_address(address):
    for prefix in ("::ffff:", "64:ff9b::"):
        assert classify_address(IPv6Address(f"{prefix}{address}")) == classify_address(address)
    assert address.is_global or classify_address(address) != AddressScope.PUBLIC
