import json

import pytest

from secdev.common.errors import SecdevError
from secdev.sandbox import config
from secdev_newton.supervision.host.settings import load_settings
from tests.support.mattermost import TOKEN

SERVER = "https://chat.example.org"


@pytest.mark.parametrize(
    "server_url", ["chat.example.org", "HTTPS://Chat.example.org/", f"{SERVER}/api/v4"]
)
def test_the_server_url_is_normalized(supervision, server_url):
    supervision.write_config(server=server_url, token=TOKEN, supervisors="@Ada, emmy")
    settings = load_settings()
    assert (settings.server, settings.supervisors) == (SERVER, {"ada", "emmy"})
    assert TOKEN not in repr(settings)


@pytest.mark.parametrize(
    "invalid_setting",
    [
        {"server": "http://chat.example.org"},
        {"server": f"https://bot:{TOKEN}@chat.example.org"},
        {"server": "https://chat.example.org:port"},
        {"token": f"{TOKEN}\nX-Other: 1"},
        {"token": None},
        {"token": [TOKEN]},
        {"server": [f"https://bot:{TOKEN}@chat.example.org"]},
        {"token_file": "also"},
        {"supervisors": []},
        {"supervisors": ["Ada Lovelace"]},
        {"poll": "often"},
    ],
)
def test_an_invalid_value_is_reported_without_the_token(supervision, invalid_setting):
    supervision.write_config(**{"server": SERVER, "token": TOKEN} | invalid_setting)
    with pytest.raises(SecdevError, match=next(iter(invalid_setting))) as raised:
        load_settings().load_token()
    assert TOKEN not in str(raised.value)


def test_a_token_file_must_be_in_a_config_directory(supervision):
    supervision.write_config(server=SERVER, token_file="token")
    token_path = supervision.config_path.with_name("token")
    token_path.write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    assert load_settings().load_token() == TOKEN
    token_path.symlink_to(token_path.rename(supervision.project.root / "token"))
    with pytest.raises(SecdevError, match="a sandbox could be allowed to read it"):
        load_settings().load_token()


def test_the_user_narrows_the_admins_list_and_cannot_send_its_token_elsewhere(
    supervision, tmp_path, monkeypatch
):
    admin = {"server": SERVER, "token": TOKEN, "supervisors": ["ada", "emmy"]}
    (tmp_path / "config.yaml").write_text(json.dumps({"mattermost": admin}))
    monkeypatch.setattr(
        config, "get_config_directories", lambda: (tmp_path, supervision.config_path.parent)
    )
    supervision.write_config(supervisors=["ada", "visitor"])
    assert (load_settings().load_token(), load_settings().supervisors) == (TOKEN, {"ada"})
    supervision.write_config(server="https://other.example.org")
    with pytest.raises(SecdevError, match="token is missing"):
        load_settings().load_token()
