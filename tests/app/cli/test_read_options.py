import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decoct_app.cli.main import main
from decoct_app.client import Refused

QUICK = {"method": "bdc", "m": 9, "effort": "low", "evaluate": False}


@pytest.fixture
def wells(tmp_path):
    rows = np.arange(200)
    table = {
        "depth": rows,
        "shaft": np.random.default_rng(0).integers(3, size=200),
        "land": np.where(rows % 2, "NA", "ZA"),
    }
    pd.DataFrame(table).sample(frac=1, random_state=0).to_csv(tmp_path / "wells.csv", index=False)
    return tmp_path / "wells.csv"


def test_kinds_is_a_flag_that_may_be_repeated(wells, tmp_path):
    flags = "--method bdc --m 9 --effort low --no-evaluate --kinds depth=number --kinds land=category"
    result = CliRunner().invoke(main, ["run", str(wells), *flags.split(), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    rows = pd.read_csv(tmp_path / "out/decoded.csv", keep_default_na=False)
    assert (rows["depth"].dtype, set(rows["land"])) == (np.int64, {"NA", "ZA"})


def test_a_jobs_kinds_are_added_to_the_uploads(sdk, wells, tmp_path):
    dataset = sdk.upload(wells, kinds={"shaft": "category", "depth": "identifier"}, missing=[])
    assert [(each.kind, each.missing) for each in dataset.columns] == [
        ("identifier", 0),
        ("category", 0),
        ("category", 0),
    ]
    job = sdk.wait(sdk.submit(dataset.id, kinds={"depth": "number"}, **QUICK).id)
    assert job.options["kinds"] == {"shaft": "category", "depth": "number"}
    assert pd.read_csv(sdk.download(job.id, tmp_path / "out") / "decoded.csv")["depth"].notna().all()


def test_bad_kinds_are_refused_before_a_job_is_queued(sdk, wells):
    for kinds, words in (({"dept": "number"}, "Did you mean 'depth'"), ("depth=deep", "should be one of number")):
        with pytest.raises(Refused, match=words):
            sdk.upload(wells, kinds=kinds)
    with pytest.raises(Refused, match="'land' holds numbers, but data row"):
        sdk.submit(sdk.upload(wells).id, kinds={"land": "number"}, **QUICK)
