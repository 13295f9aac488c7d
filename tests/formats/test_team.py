"""A team's reviews, signatures and approvals, stored by commit 6135dbb."""

import json

import pytest

from tests.formats.restore import assert_contains, restore_fixture
from tests.support.mattermost import TOKEN, FakeMattermost

SURVEY_HASH = "f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463"
ACCEPTED = ["survey", "formulation", "theory", "experiments", "key-sentences", "introduction"]


@pytest.fixture
def stored(main_host):
    with (
        FakeMattermost() as chat,
        restore_fixture(main_host, "team", MATTERMOST_URL=chat.url) as fixture,
    ):
        fixture.mattermost_url = chat.url
        yield fixture


def get_deliverables(sandbox):
    return {row["name"]: row for row in json.loads(sandbox.run_secdev("approve", "--json").stdout)}


def assert_output_unchanged(stored, command):
    """The `why` texts called the user "the human" when the output was recorded."""
    expected = json.dumps(stored.get_recorded_output(command)).replace("the human", "the user")
    output = stored.sandbox.run(*command.split()).stdout
    assert_contains(json.loads(output), json.loads(expected))


def list_accepted(sandbox):
    return [name for name, row in get_deliverables(sandbox).items() if row["state"] == "accepted"]


def test_hashes_reviews_and_signatures_hold_until_the_content_changes(stored):
    sandbox = stored.sandbox
    assert_output_unchanged(stored, "secdev approve --json")
    survey = get_deliverables(sandbox)["survey"]
    assert survey["hash"] == SURVEY_HASH
    assert survey["why"] == "Signed off by survey-critic-1 and the user."
    assert [review["scores"]["uniqueness"] for review in survey["reviews"]] == [2, 5]
    assert list_accepted(sandbox) == ACCEPTED
    sandbox.run_on_host("echo 'One more assumption.' >> docs/plans/formulation.md")
    assert list_accepted(sandbox) == ["survey"]


def test_the_team_continues_with_its_tasks_and_its_scored_section(stored):
    sandbox = stored.sandbox
    assert_output_unchanged(stored, "secdev newton -- research-team status --json")
    assert (
        "T1" not in sandbox.run_inside("SECDEV_AGENT=lead research-team wait").stdout
    )  # already read
    section_hash = get_deliverables(sandbox)["related-work"]["hash"]
    sandbox.run_inside(
        "SECDEV_AGENT=writing-critic-1 research-team sign related-work "
        f"--hash {section_hash} --note Checked. --supports note-d504f06f"
    )
    assert (
        "T3" in sandbox.run_inside("SECDEV_AGENT=lead research-team assign paper Assemble").stdout
    )
    assert list_accepted(sandbox) == [*ACCEPTED, "related-work"]


def test_the_mattermost_channel_is_still_confirmed(stored):
    stored.sandbox.configure(f"mattermost:\n  server: {stored.mattermost_url}\n  token: {TOKEN}\n")
    channel = stored.sandbox.get_status()["channel"]
    assert channel["mattermost"] == f"lab/ising on {stored.mattermost_url}"
    assert channel["unconfirmed"] is None
