import json

import pytest

from secdev.common.errors import SecdevError
from secdev_newton.supervision.host.extension import SupervisionExtension
from tests.support.mattermost import TOKEN

SERVER = "https://chat.example.org"


def test_a_channel_is_used_only_while_it_is_the_confirmed_one(supervision, fake_server):
    supervision.write_config(server=fake_server.url, token=TOKEN)
    supervision.write_plan("ising")
    extension = SupervisionExtension(supervision.project)
    assert supervision.post_report("before")["report"]["state"] == "local"
    for lines in (
        extension.prepare_start(),
        supervision.service.on_exit(),
        extension.get_status(True).lines,
    ):
        assert "secdev inbox --confirm" in lines[0]
    assert not fake_server.requests

    assert "lab/ising" in supervision.run_inbox("--confirm")
    assert supervision.post_report("confirmed")["report"]["state"] == "sent"
    assert extension.prepare_start() == []

    fake_server.add_channel("board")
    supervision.write_plan("board")
    assert supervision.post_report("changed")["report"]["state"] == "local"
    assert len(fake_server.reports) == 1
    assert [r["text"] for r in json.loads(supervision.run_inbox("--json"))["reports"]] == [
        "before",
        "changed",
    ]


@pytest.mark.parametrize("name", ["#ising", "Ising", "lab/ising", f"{SERVER}/lab/channels/ising"])
def test_the_channel_name_is_normalized(supervision, fake_server, name):
    supervision.write_config(server=fake_server.url, token=TOKEN)
    supervision.write_plan(name)
    assert "lab/ising" in supervision.run_inbox("--confirm")


@pytest.mark.parametrize(
    ("channel", "options", "output"),
    [
        ("potts", {}, "in no channel lab/potts"),
        ("staff", {}, "add @bot to the channel"),
        ("../../users", {}, "not a channel's name"),
        ("", {}, "names no channel"),
        ("ising", {"supervisors": ["adda"]}, "no user @adda"),
        ("ising", {"token": "revokedtoken"}, "may have been revoked"),
    ],
)
def test_confirming_checks_the_set_up(supervision, fake_server, channel, options, output):
    fake_server.add_channel("staff", members=["ada"])
    supervision.write_config(**{"server": fake_server.url, "token": TOKEN} | options)
    supervision.write_plan(channel)
    with pytest.raises(SecdevError, match=output):
        supervision.run_inbox("--confirm")
    assert supervision.post_report("kept")["report"]["state"] == "local"
