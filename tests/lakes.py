"""A folder of its own in the throwaway S3 server, for data that is read by its address."""

import json
import os
import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

from obstore.store import S3Store

from backing import ADDRESSES, BUCKET, require
from services import environment


@dataclass
class Lake:
    url: str
    store: S3Store
    variables: dict  # that name the server and its keys

    def put_parts(self, frame, folder, size=30):
        for number, start in enumerate(range(0, len(frame), size)):
            self.store.put(f"{folder}/part-{number}.parquet", frame[start : start + size].to_parquet(index=False))
        self.store.put(f"{folder}/_SUCCESS", b"")
        return f"{self.url}/{folder}"


@contextmanager
def fresh_lake():
    """Meanwhile this process's AWS variables name that server and no other."""
    servers = json.loads(require(os.environ.get(ADDRESSES), "needs S3: run `python tests/backing.py make test`"))
    variables = {name: value for name, value in servers.items() if name.startswith("AWS_")}
    url = f"s3://{BUCKET}/lake_{secrets.token_hex(6)}"
    with mock.patch.dict(os.environ, environment(**variables), clear=True):
        yield Lake(url, S3Store.from_url(url, client_options={"allow_http": True}), variables)
