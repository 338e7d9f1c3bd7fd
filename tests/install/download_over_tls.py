"""usage: download_over_tls.py MODEL CERTIFICATE KEY

Has the installed command and package each fetch a model from a stand-in for the hub, on loopback.
"""

import os
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import tritium

from hub import Hub, folder_files

model, certificate, key = sys.argv[1:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)
hub = Hub(tls)
for name in "by/command", "by/package":
    hub.publish(name, folder_files(Path(model)))
os.environ |= {"HF_ENDPOINT": hub.url, "TRITIUM_CACHE": tempfile.mkdtemp()}

subprocess.run(
    [Path(sys.executable).with_name("tritium"), "pull", "by/command"],
    check=True,
    stdout=subprocess.DEVNULL,
)
tritium.Model("by/package")
