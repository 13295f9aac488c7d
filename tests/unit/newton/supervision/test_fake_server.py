"""Checks the fake server with a client that is generated from Mattermost's specification."""

import pytest
from mattermostautodriver import TypedDriver, exceptions

from tests.support.mattermost import TOKEN


def create_driver(fake_server, token):
    options = {"scheme": "http", "url": "127.0.0.1", "port": fake_server.port, "token": token}
    driver = TypedDriver(options | {"max_retries": 0, "verify": False})
    driver.login()
    return driver


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def test_accounts_channels_and_errors(fake_server):
    with pytest.raises(exceptions.NoAccessTokenProvided):
        create_driver(fake_server, "unknown")
    bot = create_driver(fake_server, TOKEN)
    assert bot.client.username == "bot"
    ada = bot.users.get_user_by_username("ada")
    assert bot.users.get_user(ada["id"]) == ada
    assert [team["name"] for team in bot.teams.get_teams_for_user("me")] == ["lab"]
    assert (
        bot.channels.get_channel_by_name_for_team_name("lab", "ising")["id"] == fake_server.channel
    )
    assert bot.channels.get_channel_member(fake_server.channel, "me")
    with pytest.raises(exceptions.ResourceNotFound):
        bot.channels.get_channel_by_name_for_team_name("lab", "potts")
    with pytest.raises(exceptions.NotEnoughPermissions):
        bot.posts.create_post(fake_server.add_channel("staff", members=["ada"]), "hello")
    assert bot.posts.create_post(fake_server.channel, "é" * 16383)["props"] == {"from_bot": "true"}
    with pytest.raises(exceptions.InvalidOrMissingParameters):
        bot.posts.create_post(fake_server.channel, "é" * 16384)
    bot.posts.create_post(fake_server.channel, "@ALL wake up")
    assert len(fake_server.channel_mention_posts) == 1


def test_threads_files_and_post_queries(fake_server):
    bot = create_driver(fake_server, TOKEN)
    upload = bot.files.upload_file(("a.png", b"\x89PNG\r\n"), channel_id=fake_server.channel)
    file_id = upload["file_infos"][0]["id"]
    root = bot.posts.create_post(fake_server.channel, "root", file_ids=[file_id])
    assert (root["file_ids"], fake_server.files[file_id]) == ([file_id], ("a.png", b"\x89PNG\r\n"))
    reply = bot.posts.create_post(fake_server.channel, "reply", root_id=root["id"])
    with pytest.raises(exceptions.InvalidOrMissingParameters):
        bot.posts.create_post(fake_server.channel, "nested", root_id=reply["id"])
    fake_server.delete_post(fake_server.add_post("ada", "gone"))
    fake_server.edit_post(reply["id"], "edited")

    def list_messages(**query):
        response = bot.posts.get_posts_for_channel(fake_server.channel, **query)
        return [response["posts"][post_id]["message"] for post_id in response["order"]], response[
            "posts"
        ]

    assert list_messages()[0] == ["edited", "root"]
    assert list_messages(before=reply["id"])[0] == list_messages(per_page=1, page=1)[0] == ["root"]
    messages, context = list_messages(after=root["id"])
    assert (messages, len(context)) == (["edited"], 2)
    assert sorted(list_messages(since=reply["create_at"])[0]) == ["", "edited", "reply"]


def test_a_supervisor_with_that_client_reads_a_report_and_answers(supervision, mattermost):
    supervision.post_report("The gap closes.")
    ada = create_driver(mattermost, "madeuptokenofada")
    (post,) = ada.posts.get_posts_for_channel(mattermost.channel)["posts"].values()
    assert post["message"] == "`gap` · `alice` · report 1\n\nThe gap closes."
    ada.posts.create_post(mattermost.channel, "Good.", root_id=post["id"])
    assert supervision.read_replies() == [("ada", "new", "Good.")]
