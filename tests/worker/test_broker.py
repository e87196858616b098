import shutil
import subprocess

import pytest
from kombu import pools

from backing import redis_server, require
from decoct_worker.broker import Broker
from decoct_worker.settings import Settings
from services import free_port


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The port of a Redis that has signed its own certificate, for 127.0.0.1 alone, and that certificate."""
    require(shutil.which("redis-server") and shutil.which("openssl"), "needs redis-server and openssl")
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = ("--tls-key-file", key, "--tls-cert-file", certificate)
    with redis_server("--tls-port", port, "--tls-auth-clients", "no", *files):
        yield port, certificate


def size(url):
    pools.reset()  # kombu would reuse a connection to the same server, whatever its TLS options
    with (broker := Broker(Settings(broker_url=url))).app:
        return broker.size("any")


@pytest.mark.parametrize("query", ["", "?ssl_ciphers=DEFAULT"])
def test_an_unknown_certificate_is_refused(secured, query):
    with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
        size(f"rediss://127.0.0.1:{secured[0]}/0{query}")


@pytest.mark.parametrize("named_by", ["address", "system"])
def test_a_trusted_certificate_serves_only_its_own_host(secured, monkeypatch, named_by):
    port, certificate = secured
    query = f"?ssl_ca_certs={certificate}" if named_by == "address" else ""
    if named_by == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert size(f"rediss://127.0.0.1:{port}/0{query}") == 0
    with pytest.raises(Exception, match="Hostname mismatch"):
        size(f"rediss://localhost:{port}/0{query}")
