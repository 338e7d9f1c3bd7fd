"""The native files that come with the package: the program, the library and its header."""

import os
from pathlib import Path

NATIVE = Path(__file__).parent / "_native"
PROGRAM = NATIVE / "tritium"

_DEBIAN_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_OTHER_CERTIFICATES = (
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora, RHEL
    "/etc/ssl/ca-bundle.pem",  # SUSE
)


def get_include() -> str:
    """The folder that holds tritium.h, for compiling C against this package's library."""
    return str(NATIVE / "include")


def get_library_dir() -> str:
    """The folder that holds the shared library."""
    return str(NATIVE)


def program_environment() -> dict[str, str]:
    """The wheel's libcurl is Debian's. Elsewhere it must be told where the CA certificates are."""
    environment = dict(os.environ)
    if not environment.get("SSL_CERT_FILE") and not os.path.exists(_DEBIAN_CERTIFICATES):
        for path in filter(os.path.exists, _OTHER_CERTIFICATES):
            return environment | {"SSL_CERT_FILE": path}
    return environment
