"""Throwaway Redis, PostgreSQL and S3 servers on loopback.

`python tests/backing.py COMMAND...` runs a command, such as `make test`, with all three started.
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
import redis
from obstore.exceptions import BaseError
from obstore.store import S3Store

from services import Process, environment, free_ports, until

ADDRESSES = "TEST_BACKING_SERVERS"  # holds the service's variables for the running servers, as JSON
BUCKET = "decoct"


def require(thing, reason):
    """Skips the test without `thing`, except in CI, where that is a failure."""
    if not thing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return thing


@contextmanager
def fresh():
    """The variables for an empty database, broker and store on the running servers."""
    reason = "needs Redis, PostgreSQL and S3: run .ci/run, or `python tests/backing.py make test`"
    variables, name = json.loads(require(os.environ.get(ADDRESSES), reason)), f"test_{secrets.token_hex(6)}"
    server = variables["DECOCT_DATABASE_URL"]
    with redis.Redis.from_url(variables["DECOCT_BROKER_URL"]) as broker:
        number = 1 + broker.incr("taken") % 255
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield variables | {
            "DECOCT_DATABASE_URL": f"{server.rpartition('/')[0]}/{name}",
            "DECOCT_BROKER_URL": f"{variables['DECOCT_BROKER_URL'].rpartition('/')[0]}/{number}",
            "DECOCT_STORAGE_URL": f"s3://{BUCKET}/{name}",
        }
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _wait_for(process, ask, errors):
    def answers():
        process.check()
        with suppress(errors):
            ask()
            return True

    until(answers)


@contextmanager
def redis_server(*flags):
    """Gives the process and its variables. It keeps nothing on disk, so a restart loses every message."""
    with TemporaryDirectory() as folder:
        [port] = free_ports(1)
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--databases", 256, *flags]
        with Process(command, f"{folder}/log", cwd=folder) as process:
            _wait_for(process, redis.Redis("127.0.0.1", port).ping, redis.ConnectionError)
            yield process, {"DECOCT_BROKER_URL": f"redis://127.0.0.1:{port}/0"}


@contextmanager
def postgres_server():
    with TemporaryDirectory() as folder:
        [port], password = free_ports(1), secrets.token_hex(16)
        Path(folder, "password").write_text(password)
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            for path in (folder, f"{folder}/password"):
                shutil.chown(path, "nobody")
        programs = Path(shutil.which("postgres") or "postgres").resolve().parent
        initdb = [programs / "initdb", "-Ddata", "-Udecoct", "-EUTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*initdb, "--auth=scram-sha-256", "--pwfile=password"], check=True, stdout=subprocess.DEVNULL, **options
        )
        command = [programs / "postgres", "-Ddata", "-h", "127.0.0.1", "-p", port, "-k", ""]
        url = f"postgresql://decoct:{password}@127.0.0.1:{port}/postgres"
        with Process(command, f"{folder}/log", **options) as process:
            _wait_for(process, lambda: psycopg.connect(url).close(), psycopg.OperationalError)
            try:
                yield process, {"DECOCT_DATABASE_URL": url}
            finally:
                process.process.send_signal(signal.SIGQUIT)  # a kill would leave its shared memory behind
                process.process.wait()


@contextmanager
def s3_server():
    """SeaweedFS, which makes a bucket when it is first written to."""
    with TemporaryDirectory() as folder:
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        identity = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        command = [
            *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.minFreeSpace=0"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3", "-filer.localSocket=filer.sock"),
            *(f"-{flag}={port}" for flag, port in ports.items()),
        ]
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        store = S3Store(
            BUCKET,
            endpoint=endpoint,
            access_key_id=key,
            secret_access_key=secret,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        with Process(command, f"{folder}/log", cwd=folder, env=environment()) as process:
            _wait_for(process, lambda: store.put("made", b"so that the bucket exists"), BaseError)
            credentials = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
            address = {"DECOCT_STORAGE_URL": f"s3://{BUCKET}", "AWS_ENDPOINT_URL": endpoint}
            yield process, address | credentials


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    with redis_server() as (_, broker), postgres_server() as (_, database), s3_server() as (_, storage):
        status = subprocess.call(sys.argv[1:], env={**os.environ, ADDRESSES: json.dumps(broker | database | storage)})
    sys.exit(status)
