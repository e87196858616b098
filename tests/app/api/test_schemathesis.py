"""Requests made up from the API's own OpenAPI document, valid and not, against a real server."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from backends import prepared, succeed
from backing import ADDRESSES
from services import answers, client, decoct, environment, free_port, submit, until, upload

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
TABLE = "size,income\n" + "1.5,low\n2,high\n3,high\n" * 100  # suits the document's own examples


def test_no_request_gets_a_server_error_or_an_undocumented_answer(tmp_path):
    port, mode = free_port(), "fleet" if ADDRESSES in os.environ else "embedded"  # PostgreSQL is the stricter
    with ExitStack() as stack:
        backend = stack.enter_context(prepared(tmp_path / "data", mode, DECOCT_LEASE_SECONDS="3600"))
        variables = {name: value for name, value in os.environ.items() if name.startswith(("DECOCT_", "AWS_"))}
        api = stack.enter_context(decoct(tmp_path, "api", "--port", port, **variables))
        http = stack.enter_context(client(port))
        until(lambda: answers(http, "/health", api))
        backend.roster.renew("a", "cpu", 2**34)
        dataset = upload(http, TABLE.encode(), "towns.csv")
        job = submit(http, dataset)
        succeed(backend, **{"points.npy": b"0123456789"})
        hooks = str(Path(__file__).with_name("schemathesis_hooks.py"))
        variables = environment(SCHEMATHESIS_HOOKS=hooks, REAL_DATASET=dataset, REAL_JOB=job, REAL_TABLE=TABLE)
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"http://127.0.0.1:{port}/openapi.json"),
            *("--checks", CHECKS, "--phases", "examples,coverage,fuzzing", "--max-examples", "30", "--seed", "0"),
            *("--request-timeout", "120"),
        ]
        run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-6000:] + api.log.read_text()[-3000:]
        made = [(tmp_path / "made").read_text().split().count(f"/v1/{kind}") for kind in ("datasets", "jobs")]
        assert min(made) > 2, "too few requests got past the first checks"
