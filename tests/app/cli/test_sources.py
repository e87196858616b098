"""Parts and addresses, through the command line and the client."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import decoct
from decoct.data import Limits
from decoct.data.files import locate
from decoct_app.cli.main import main
from decoct_app.client import Client
from decoct_app.client.packing import one_file
from lakes import fresh_lake
from services import serving

QUICK = ["--method", "bdc", "--m", "9", "--effort", "low", "--label", "species", "--no-evaluate", "--json"]


@pytest.fixture
def plants(plants_csv):
    return pd.read_csv(plants_csv)


@pytest.fixture
def parts(plants, tmp_path):
    (tmp_path / "parts").mkdir()
    paths = [tmp_path / "parts" / f"{number}.csv" for number in range(12)]
    for number, path in enumerate(paths):
        plants[25 * number : 25 * (number + 1)].to_csv(path, index=False)
    return paths


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DECOCT_SERVER", raising=False)

    def run(*arguments):
        answer = CliRunner().invoke(main, ["run", *map(str, arguments), *QUICK], catch_exceptions=False)
        assert answer.exit_code == 0, answer.output
        return decoct.load(json.loads(answer.stdout)["out"])

    return run


def test_run_takes_a_folder_a_pattern_or_several_files(run, plants_csv, parts, tmp_path):
    whole = run(plants_csv, "--test", plants_csv)
    for data in (["parts"], ["parts/*.csv"], parts):
        result = run(*data, "--test", "parts/*.csv")
        np.testing.assert_array_equal(result.points, whole.points)
    assert (tmp_path / "parts-bdc-3").is_dir()
    np.testing.assert_array_equal(whole.predict(parts), whole.predict(plants_csv))


def test_only_a_folders_data_is_packed(parts):
    for name in (".env", "notes.md"):
        parts[0].with_name(name).write_text("private")
    with one_file(locate(parts[0].parent, Limits())) as packed, zipfile.ZipFile(packed) as archive:
        assert (packed.name, archive.namelist()) == ("parts.zip", [each.name for each in parts])


def test_the_client_uploads_parts_in_their_order_and_folders_of_images(sdk, plants, parts, pictures_zip, tmp_path):
    assert sdk.upload(parts[0].parent).sample[0] == plants.iloc[0].tolist()
    assert sdk.upload(parts[::-1]).sample[0] == plants.iloc[275].tolist()
    plants.to_parquet(tmp_path / "hive", partition_cols=["soil"])
    assert sdk.upload(tmp_path / "hive" / "*=clay").columns[-1].name == "soil"
    with zipfile.ZipFile(pictures_zip) as archive:
        archive.extractall(tmp_path / "album")
    assert sdk.upload(tmp_path / "album").classes == 2


def test_run_reads_an_address_here_and_has_a_server_read_it_there(run, plants, tmp_path):
    with fresh_lake() as lake:
        address = lake.put_parts(plants, "plants")
        with serving(tmp_path, DECOCT_SOURCE_PREFIXES=lake.url, **lake.variables) as server, Client(server.url) as sdk:
            here, there = run(address), run(address, "--server", server.url)
            assert [dataset.address for dataset in sdk.datasets()] == [address]
    np.testing.assert_allclose(there.points, here.points, atol=1e-4)
