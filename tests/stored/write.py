"""Freezes what a release stores: results with their answers, and a server's data folder. All data is generated.

Usage, with that release installed and tests/ on the path: python tests/stored/write.py FOLDER
Run it once for each released format. What it has written is never written again.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

import decoct
import services

HERE = Path(__file__).parent
ROWS, ASKED = 240, 12
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "wet", "dry", "green", "brown", "leaf", "root"]
RNG = np.random.default_rng(0)
Y = np.arange(ROWS) % 3


def write_models():
    """Two tiny models with random weights."""
    tiny = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.2}
    torch.manual_seed(0)
    text = transformers.BertConfig(vocab_size=len(WORDS), intermediate_size=8, max_position_embeddings=300, **tiny)
    transformers.AutoModel.from_config(text).save_pretrained("models/text")
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(WORDS)}).save_pretrained("models/text")
    images = transformers.Dinov2Config(image_size=56, patch_size=14, **tiny)
    transformers.AutoModel.from_config(images).save_pretrained("models/images")
    Path("models/images/preprocessor_config.json").write_text('{"size": 56, "image_mean": [0.5, 0.4, 0.3]}\n')


def spots(height, width, colours):
    """A bright spot whose place tells the class."""
    down, across = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    places = np.c_[RNG.random(ROWS), (Y + RNG.random(ROWS)) / 3][:, :, None, None]
    return np.exp(-8 * ((down - places[:, 0]) ** 2 + (across - places[:, 1]) ** 2))[..., None] * colours


def jobs():
    """Each kind of data, under each encoder that takes it."""
    bent = np.sin(np.c_[RNG.uniform(-1, 1, ROWS), Y - 1 + RNG.random(ROWS)] @ RNG.normal(size=(2, 12)))
    awkward = np.c_[1.7e9 + bent[:, 0], bent[:, 1], (2 * bent[:, 2]).round() / 2, bent[:, 3]]
    awkward[3, 1] = 1e4  # far enough out to be compressed
    colour = spots(10, 9, [250, 120, 60]).astype(np.uint8)
    names = np.array(["oak", "ash", "élm"])[Y]
    table = pd.DataFrame({"soil": np.where(bent[:, 0] > 0, "clay", "sand"), "height": awkward[:, 1].round(2)})
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((40 * bent[:, 2]).round(), "D")
    table = table.assign(rings=(20 * bent[:, 3]).astype(int), girth=bent[:, 4], tree=names)
    table.loc[::7, "height"] = table.loc[::9, "soil"] = None
    lengths = np.where(np.arange(ROWS) == 0, 290, 6)  # the first text is cut
    texts = [" ".join(RNG.choice(WORDS[5 + each : 9 + each], length)) for each, length in zip(Y, lengths, strict=True)]
    ld, bdc = {"method": "ld"}, {"method": "bdc"}
    return {
        "array-whole": (awkward, names, ld),
        "array-linear": (bent, None, bdc | {"encoder": "linear", "p": 3}),
        "array-responses": (bent, 100 * bent[:, :2] + 7, ld | {"p": 4}),
        "array-elbo": (bent, Y, ld | {"objective": "elbo", "p": 4}),
        "array-autoencoder": (bent, Y, bdc | {"encoder": "autoencoder", "p": 2}),
        "array-supervised": (bent, bent[:, 0], ld | {"encoder": "supervised", "p": 3}),
        "images-linear": (colour.transpose(0, 3, 1, 2) / 100 - 1, Y, ld | {"p": 4}),
        "images-autoencoder": (colour, None, bdc | {"encoder": "autoencoder", "p": 2}),
        "images-supervised": (spots(7, 340, 240)[..., 0].astype(np.uint8), Y, ld | {"encoder": "supervised", "p": 3}),
        "images-pretrained": (colour, Y, ld | {"model": "models/images", "p": 4}),
        "table-whole": (table, None, ld | {"label": "tree"}),
        "table-rows": (table, None, bdc | {"label": "girth", "output": "rows", "encoder": "linear", "p": 3}),
        "table-autoencoder": (table, None, bdc | {"encoder": "autoencoder", "p": 2}),
        "table-supervised": (table, None, ld | {"label": "tree", "encoder": "supervised", "p": 4}),
        "table-pretrained": (table.assign(note=texts), None, ld | {"label": "tree", "model": "models/text"}),
        "text-pretrained": (pd.DataFrame({"note": texts}), names, ld | {"model": "models/text", "p": 4}),
    }


def keep(rows, path):
    if isinstance(rows, pd.DataFrame):
        rows.to_parquet(path.with_suffix(".parquet"), index=False)
    else:
        np.save(path.with_suffix(".npy"), rows)


def write_results(folder):
    for name, (x, y, options) in jobs().items():
        text = {"text": "note"} if "note" in getattr(x, "columns", ()) else {}
        result = decoct.distill(x, y, m=6, effort="low", **options, **text)
        assert result.options["encoder"] == options.get("encoder", result.options["encoder"]), name
        (folder / name).mkdir(parents=True)
        with tempfile.TemporaryDirectory() as saved:
            shutil.copy(result.save(saved) / "bundle.zip", folder / name)
        rows = x[:ASKED]
        keep(rows, folder / name / "rows")
        keep(result.encode(rows), folder / name / "encode")
        keep(result.decode(result.encode(rows)), folder / name / "decode")
        if result.labels is not None:
            keep(result.predict(rows), folder / name / "predict")


def write_service(folder):
    """A job that succeeded, one that reused it, one that failed, one that was cancelled and one that still waits."""
    with tempfile.TemporaryDirectory() as scratch:
        with services.serving(scratch) as server:
            dataset = services.upload(server.http)
            first = services.submit(server.http, dataset, method="ld", evaluate=True)
            services.wait(server.http, first)
            services.wait(server.http, services.submit(server.http, dataset, encoder_from=first))
            table = services.upload(server.http, b"a;b\n" + b"".join(b"%d,5;x\n" % n for n in range(30)), "one.csv")
            services.wait(server.http, services.submit(server.http, table, method="ld", label="b"))
        port = services.free_port()
        with services.decoct(scratch, "api", "--port", port) as process, services.client(port) as http:
            services.until(lambda: services.answers(http, "/v1/jobs", process))
            http.post(f"/v1/jobs/{services.submit(http, dataset)}/cancel").raise_for_status()
            services.submit(http, dataset, encoder_from=first, m=12)
            listed = {kind: http.get(f"/v1/{kind}").json()["items"] for kind in ("datasets", "jobs")}
        data = Path(scratch, "data")
        with closing(sqlite3.connect(data / "decoct.db", isolation_level=None)) as database:
            database.executescript("UPDATE workers SET host = 'worker'; VACUUM")
        with zipfile.ZipFile(folder / "service.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for file in (data / "decoct.db", *filter(Path.is_file, sorted(data.glob("files/**/*")))):
                archive.write(file, file.relative_to(scratch))
            archive.writestr("listed.json", json.dumps(listed))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    os.chdir(HERE)  # results name their models by a relative path
    if not Path("models").exists():
        write_models()
    write_results(target)
    write_service(target)
