import pytest

from secdev_newton.export.host.path_mapping import PathMapping


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/srv/ada/gap/data/x", "/project/data/x"),
        ("-I/srv/ada/gap. /old/gap", "-I/project. /project"),
        ("/srv/ada/gap2 /srv/ada/gap.old", "/home/user/gap2 /home/user/gap.old"),
        ('open("/data/x")', 'open("/project/secdev-export/mounts/1-data/x")'),
        ("../data/x {root}/data/x /database", "../data/x {root}/data/x /database"),
    ],
)
def test_only_whole_host_paths_are_replaced(monkeypatch, text, expected):
    monkeypatch.setenv("HOME", "/srv/ada")
    mapping = PathMapping(["/srv/ada/gap", "/old/gap", "/", ""], ["/data"], ["/data/x"])
    assert mapping.map_text(text) == expected
