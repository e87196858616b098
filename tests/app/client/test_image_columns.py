import zipfile

import pandas as pd


def test_an_uploaded_column_of_images_gives_images(sdk, pictures_zip, tmp_path):
    with zipfile.ZipFile(pictures_zip) as archive:
        rows = [{"image": {"bytes": archive.read(name)}, "shade": name.split("/")[0]} for name in archive.namelist()]
    pd.DataFrame(rows).to_parquet(path := tmp_path / "pictures.parquet")
    job = sdk.distill(path, tmp_path / "out", test=path, label="shade", method="ld", ipc=2, effort="low")
    assert sdk.dataset(job.dataset_id).shape == [60, 8, 8, 3]
    with zipfile.ZipFile(tmp_path / "out/images.zip") as archive:
        assert sorted(name.split("/")[0] for name in archive.namelist()) == ["dark", "dark", "light", "light"]
