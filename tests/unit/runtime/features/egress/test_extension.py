"""The network sections of `secdev status` and `secdev doctor`, without a sandbox."""

import pytest

from secdev.cli.allow import allow
from secdev.features.egress import refusals
from secdev.features.egress.extension import EgressExtension
from secdev.features.egress.policy import RefusalError
from secdev.protocol.destinations import Destination


@pytest.fixture
def current_project(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project


def test_refusals_are_counted_bounded_and_persisted(current_project, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_HOSTS", 12)
    current_project.daemon_directory.mkdir(parents=True)
    for index in [*range(14), 5, 5]:
        refusals.RefusalLog(current_project).record_refusal(
            RefusalError(Destination(f"n{index}.test", 443), "unlisted")
        )
    section = EgressExtension(current_project).get_status(False)
    assert section.lines[1] == "refused n5.test:443 3x (not on the list): secdev allow n5.test"
    assert (section.brief, section.lines[-1][:10]) == ("12 hosts refused", "and 2 more")
    allow(["n5.test"])
    assert "n5.test" not in [
        item["host"] for item in EgressExtension(current_project).get_status(False).data["refused"]
    ]


def test_doctor_checks_certificates_and_the_upstream_proxy(project, tmp_path, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://ada:secret@proxy.test:3128")
    passing_checks = list(EgressExtension(project).run_checks())
    assert [item.level for item in passing_checks] == ["ok", "ok"]
    assert "proxy.test:3128" in passing_checks[1].detail
    monkeypatch.setenv("https_proxy", "socks5://ada:secret@proxy.test")
    (tmp_path / "ca").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca"))
    failing_checks = list(EgressExtension(project).run_checks())
    assert [item.level for item in failing_checks] == ["fail", "fail"]
    assert "secret" not in repr(passing_checks + failing_checks)
