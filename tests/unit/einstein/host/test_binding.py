import pytest

from secdev.common.errors import SecdevError
from secdev.sandbox.options import Options
from secdev_einstein.host.binding import SiteBinding

MINIMAL = "hosts: {cluster: login.example.org}\n"


def test_manifest_precedence_is_variable_then_last_used_then_default(
    project, tmp_path, monkeypatch
):
    monkeypatch.delenv("SECDEV_SITE", raising=False)
    binding, default_path = SiteBinding(project), tmp_path / "config/secdev/site.yaml"
    default_path.parent.mkdir(parents=True)
    for path in (default_path, tmp_path / "one.yaml", tmp_path / "two.yaml"):
        path.write_text(MINIMAL)
    assert binding.find_manifest() == default_path
    binding.bind_site(tmp_path / "one.yaml")
    assert binding.find_manifest() == tmp_path / "one.yaml"
    monkeypatch.setenv("SECDEV_SITE", str(tmp_path / "two.yaml"))
    assert binding.find_manifest() == tmp_path / "two.yaml"
    with pytest.raises(SecdevError, match="where an agent can change it"):
        binding.find_manifest(writable_directories=[tmp_path])
    Options(mounts=(f"{tmp_path}:ro",)).save(project)
    assert binding.find_manifest() == tmp_path / "two.yaml"
    Options(mounts=(f"{tmp_path}:rw",)).save(project)
    with pytest.raises(SecdevError, match="where an agent can change it"):
        binding.find_manifest()


def test_a_change_of_the_settings_outdates_a_sandbox(project, tmp_path, monkeypatch):
    monkeypatch.delenv("SECDEV_SITE", raising=False)
    binding, manifest = SiteBinding(project), tmp_path / "site.yaml"
    assert not binding.is_outdated()
    manifest.write_text(MINIMAL)
    monkeypatch.setenv("SECDEV_SITE", str(manifest))
    assert binding.is_outdated()
    binding.bind_site(manifest)
    for extra_content, is_outdated in (
        ("network: no", False),
        ("network: true", True),
        ("[", True),
    ):
        manifest.write_text(MINIMAL + extra_content)
        assert binding.is_outdated() == is_outdated


def test_the_label_of_first_use_stays(project):
    binding, plan = SiteBinding(project), project.root / ".plan"
    binding.bind_site(None)
    plan.mkdir()
    with pytest.raises(SecdevError, match="no label yet"):
        binding.get_label()
    (plan / "CONTRACT.md").write_text("---\nlabel: contract\n---\n")
    assert binding.get_label() == "contract"
    (plan / "PLAN.md").write_text("---\nlabel: a/../../.ssh\n---\n")
    with pytest.raises(SecdevError, match="cannot be a label"):
        binding.get_label()
    binding.bind_label("contract")
    assert binding.get_label() == "contract"
