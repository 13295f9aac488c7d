"""Stored data names plug-ins by stable ids, and records that name class paths still open."""

import json

import pytest

from secdev.common.errors import SecdevError
from secdev.images.manifest import load_images
from secdev.plugins import Extension, Service
from secdev.sandbox import entry_points, mount_policy
from secdev.sandbox.plugin_ids import get_entry_point, get_plugin_id


@pytest.mark.parametrize(("kind", "base_class"), [("service", Service), ("extension", Extension)])
def test_each_shipped_plugin_has_an_id_that_loads_it(project, kind, base_class):
    paths = {path for image in load_images().values() for path in image.get_list(f"{kind}s")}
    assert paths
    for path in paths:
        plugin_id = get_plugin_id(path)
        assert plugin_id.startswith(f"{kind}."), f"add {path} to plugin_ids.py"
        assert get_entry_point(plugin_id) == path
        assert issubclass(entry_points.load_entry_point(plugin_id), base_class)


def test_an_unknown_id_is_named():
    with pytest.raises(SecdevError, match=r"has no plug-in service\.future"):
        entry_points.load_entry_point("service.future")


@pytest.mark.parametrize(
    ("version", "extension"),
    [(1, "secdev_newton.optimizer.extension:Locks"), (2, "extension.optimizer")],
)
def test_a_protection_of_either_version_allows_only_images_with_its_extension(
    project, version, extension
):
    (project.state / "optimizer").mkdir()
    fields = {"version": version, "extension": extension, "what": "A run is open", "remedy": ""}
    (project.state / "optimizer/in-force.json").write_text(json.dumps(fields))
    images = load_images()
    mount_policy.check_image(project, "newton", images["newton"].extensions)
    with pytest.raises(SecdevError, match="base cannot uphold"):
        mount_policy.check_image(project, "base", images["base"].extensions)
