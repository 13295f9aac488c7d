import json

import pytest

from secdev.cli.allow import allow
from secdev.common.errors import SecdevError
from secdev.sandbox.options import Options


@pytest.fixture
def current_project(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project


def test_adding_listing_and_removing(current_project, capsys):
    allow(["data.test", "github", "Data.test"])
    for invalid_entries, remove in (
        (["new.test", "bad host"], False),
        (["github", "new.test"], True),
    ):
        with pytest.raises(SecdevError):
            allow(invalid_entries, remove=remove)
    assert Options.load(current_project).allow == ("data.test", "github")
    allow(["github"], remove=True, network="none")
    capsys.readouterr()
    allow(as_json=True)
    output = json.loads(capsys.readouterr().out)
    assert (output["mode"], output["allow"]) == ("none", ["data.test"])
