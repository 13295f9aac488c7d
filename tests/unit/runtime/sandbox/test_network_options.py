import pytest

from secdev.common.errors import SecdevError
from secdev.sandbox.network_options import apply_network_flags, normalize_entry
from secdev.sandbox.options import Options
from secdev.sandbox.project import get_config_directories


@pytest.mark.parametrize(
    ("raw_entry", "expected"),
    [
        (" Data.TEST.\r", "data.test"),
        ("GitHub", "github"),
        ("*.data.test:08443", "*.data.test:8443"),
        ("[0:0::1]:80", "[::1]:80"),
        ("nas:445", "nas:445"),
    ],
)
def test_entries_are_normalized(raw_entry, expected):
    assert normalize_entry(raw_entry) == expected


@pytest.mark.parametrize(
    ("raw_entry", "expected_hint"),
    [
        ("https://ada:secret@data.test:8443/x", "Write it as data.test:8443$"),
        ("gihub", "github"),
        ("localhost", "localhost:8000"),
        ("10.0.0.5", "10.0.0.5:8000"),
        ("*.lab.internal:80", "host.lab.internal"),
        ("*", "example.org"),
        ("*.org", "a domain"),
        ("data.test:99999", "65535"),
        ("münchen.test", "xn--"),
    ],
)
def test_invalid_entries_get_a_hint(raw_entry, expected_hint):
    with pytest.raises(SecdevError, match=expected_hint) as raised:
        normalize_entry(raw_entry)
    assert "secret" not in str(raised.value)


def test_the_mode_is_checked_against_the_cap(project):
    assert apply_network_flags(Options(), (), "Public").network == "public"
    with pytest.raises(SecdevError, match="unknown"):
        apply_network_flags(Options(), (), "host")
    get_config_directories()[1].mkdir(parents=True)
    (get_config_directories()[1] / "config.yaml").write_text("caps: {network: listed}")
    with pytest.raises(SecdevError, match="more than config"):
        apply_network_flags(Options(), (), "public")
