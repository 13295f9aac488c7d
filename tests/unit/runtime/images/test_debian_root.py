"""mmdebstrap behind a proxy that requires a password, with an empty mirror."""

import shutil
from unittest import mock

import pytest

from secdev.common.errors import SecdevError
from secdev.images import debian_root
from secdev.images.progress import BuildReport
from secdev.images.settings import BuildSettings
from tests.support import web
from tests.support.hosts import skip_or_fail


def test_apts_proxy_gets_its_password_and_no_command_line_does(project, monkeypatch):
    if not shutil.which("mmdebstrap"):
        skip_or_fail("mmdebstrap is not installed")
    with (
        web.run_site(project.root) as mirror,
        web.run_upstream_proxy("ada:Xyzzy", {"mirror.test:80": mirror.port}) as proxy,
    ):
        proxy_line = f'Acquire::http::Proxy "http://ada:Xyzzy@127.0.0.1:{proxy.port}";'
        settings = BuildSettings(
            {}, debian_mirror="http://mirror.test/debian", apt_proxies=(proxy_line,)
        )
        monkeypatch.setattr(debian_root, "load_settings", lambda: settings)
        stream_process = mock.Mock(wraps=debian_root.stream_process)
        monkeypatch.setattr(debian_root, "stream_process", stream_process)
        report = BuildReport("root")
        with pytest.raises(SecdevError):
            debian_root._bootstrap_root(None, report)
    assert "404" in report.log_path.read_text()  # from the mirror, so the login was accepted
    assert "Xyzzy" not in " ".join(stream_process.call_args.args[0]) + report.log_path.read_text()
