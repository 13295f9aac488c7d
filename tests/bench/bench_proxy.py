"""Downloads through the proxy, beside the same curl on the host's network."""

import os

import pytest
import trustme

from secdev.images import store
from secdev.images.manifest import find_image
from tests.support import web

MEGABYTES = 1000


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_download(sandbox, compare, tmp_path, scheme):
    with open(tmp_path / "large", "wb") as file:
        file.writelines([os.urandom(10**6)] * MEGABYTES)
    authority = trustme.CA()
    bundle = sandbox.write("ca.pem", authority.cert_pem.bytes())
    certificate = authority.issue_cert("127.0.0.2") if scheme == "https" else None
    with web.run_site(tmp_path, certificate, "127.0.0.2") as server:
        target = f"127.0.0.2:{server.port}"
        curl = ["curl", "-fsS", "-o/dev/null", "-w%{speed_download}", "--cacert", bundle]
        curl.append(f"{scheme}://{target}/large")
        engine_arguments = ["run", "--rm", "--network=host", f"--volume={bundle}:{bundle}:ro"]
        engine_arguments += ["--env=no_proxy=*", store.get_reference(find_image("base"))]
        compare(
            f"Download through the proxy, {scheme.upper()}",
            lambda: (
                float(sandbox.run_secdev("base", "--allow", target, "--", *curl).stdout) / 10**6
            ),
            lambda: float(sandbox.host.call_engine(*engine_arguments, *curl).stdout) / 10**6,
            beside="direct",
            target=0.7,
            rounds=5,
            unit="MB/s",
            at_least=True,
        )
    (tmp_path / "large").unlink()
