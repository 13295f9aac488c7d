"""The certificates that this host trusts, for builds and for sandboxes."""

import os
import re
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.images.config import load_build_config

CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
)
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def read_host_certificates() -> bytes:
    """The certificates of every configured bundle, without any private keys in those files."""
    bundle = load_build_config().ca_bundle
    if bundle and not (os.path.isfile(bundle) and _CERTIFICATE.search(Path(bundle).read_bytes())):
        raise SecdevError(
            f"build.ca_bundle names {bundle}, which is not a file of PEM certificates.",
            "Correct it in config.yaml.",
        )
    candidate_paths = filter(None, (bundle, *map(os.environ.get, CA_VARIABLES), *_SYSTEM_BUNDLES))
    paths = dict.fromkeys(Path(path).resolve() for path in candidate_paths if os.path.isfile(path))
    blocks = (block for path in paths for block in _CERTIFICATE.findall(path.read_bytes()))
    return b"".join(block + b"\n" for block in dict.fromkeys(blocks))
