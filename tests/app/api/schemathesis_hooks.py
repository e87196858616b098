"""Points made-up requests at real data. Otherwise nearly all would end at 404, or as an unreadable file."""

import os
import re
from pathlib import Path

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and re.fullmatch("[0-9a-f]{32}", str(case.body.get("dataset_id"))):
        case.body["dataset_id"] = os.environ["REAL_DATASET"]
    if case.path == "/v1/datasets" and case.media_type == "application/octet-stream":
        case.body = os.environ["REAL_TABLE"].encode()
        case.query = {"name": "towns.csv", **(case.query or {})}
    path = case.path_parameters or {}
    if case.method == "DELETE":  # of any id that an answer gave, but for the two that later requests need
        path.update({name: "0" for name in path if path[name] in (os.environ["REAL_DATASET"], os.environ["REAL_JOB"])})
    elif "name" in path:
        path.update(job_id=os.environ["REAL_JOB"], name="points.npy")
    elif case.path.endswith("/events"):  # no worker runs here, so a queued job's events would never end
        path.update(job_id=os.environ["REAL_JOB"])


@schemathesis.hook
def after_call(context, case, response):
    """Keeps count, since later requests delete what earlier ones made."""
    if case.method == "POST" and response.status_code in (201, 202):
        with Path("made").open("a") as made:
            print(case.path, file=made)
