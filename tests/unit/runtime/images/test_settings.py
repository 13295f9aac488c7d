"""The host's proxy, mirrors and certificates, as a build receives them."""

import os
import subprocess

import pytest
import trustme

from secdev.common.errors import SecdevError
from secdev.images.certificates import read_host_certificates
from secdev.images.settings import BuildSettings, load_settings
from secdev.images.settings_files import render_settings_files


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in os.environ:
        if name.upper().startswith(("PIP_", "UV_", "NPM_", "CONDA_", "MAMBA_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "/nowhere")  # a host without apt
    for directory in ("pip", "secdev"):
        (tmp_path / ".config" / directory).mkdir(parents=True)
    return tmp_path


def test_config_overrides_the_environment_which_overrides_the_tools_files(home, monkeypatch):
    (home / ".config/pip/pip.conf").write_text("[global]\nindex-url = https://file.example/pip")
    (home / ".npmrc").write_text("registry = https://file.example/npm\r\n")
    (home / ".condarc").write_text("channel_alias: 'https://file.example/conda'")
    settings = load_settings()
    assert [settings.python_index, settings.npm_registry, settings.conda_mirror] == [
        f"https://file.example/{tool}" for tool in ("pip", "npm", "conda")
    ]
    monkeypatch.setenv("PIP_INDEX_URL", "https://variable.example")
    assert load_settings().python_index == "https://variable.example"
    (home / ".config/secdev/config.yaml").write_text("build: {python_index: https://own.example}")
    assert load_settings().python_index == "https://own.example"


@pytest.mark.parametrize("value", ["'a:secret@b.example'", "['https://a:secret@b.example']"])
def test_a_malformed_mirror_is_rejected_without_showing_its_password(home, value):
    (home / ".config/secdev/config.yaml").write_text(f"build: {{npm_registry: {value}}}")
    with pytest.raises(SecdevError, match=r"build\.npm_registry") as raised:
        load_settings()
    assert "secret" not in str(raised.value).replace(str(home), "")


def test_credentials_stay_out_of_what_the_image_keeps():
    url = "https://admin:s%40cret@mirror.example:8443/path"
    mirrors = ("debian_mirror", "python_index", "npm_registry", "conda_mirror")
    settings = BuildSettings({"https_proxy": url}, **dict.fromkeys(mirrors, url))
    files = {name: file.content.decode() for name, file in render_settings_files(settings).items()}
    public_texts = [text for name, text in files.items() if name.startswith("public/")]
    assert all("https://mirror.example:8443/path" in text for text in public_texts)
    assert "admin" not in "".join(public_texts)
    assert "machine mirror.example login admin password s@cret" in files["netrc"]
    assert files["apt-netrc"].startswith("machine https://mirror.example:8443 login admin")
    assert files["npmrc"].startswith("//mirror.example:8443/path/:_auth=")


def test_a_proxy_url_is_quoted_for_the_shell():
    proxy = "http://a:$(false)'`x`@proxy.example"
    script = render_settings_files(BuildSettings({"http_proxy": proxy}))[
        "environment.sh"
    ].content.decode()
    output = subprocess.check_output(
        ["/bin/sh", "-c", f'{script}printf %s "$http_proxy"'], text=True
    )
    assert output == proxy


def test_a_bundle_gives_its_certificates_once_and_never_its_key(home, monkeypatch):
    authority = trustme.CA()
    (home / "ca.pem").write_bytes(
        authority.private_key_pem.bytes() + authority.cert_pem.bytes() * 2
    )
    assert authority.cert_pem.bytes() not in read_host_certificates()
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(home / "ca.pem"))
    assert read_host_certificates().count(authority.cert_pem.bytes()) == 1
    assert b"PRIVATE" not in read_host_certificates()
