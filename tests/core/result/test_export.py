"""The exported graphs, run by onnxruntime, against the result's own `encode` and `decode`."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
import transformers

import decoct

QUICK = {"m": 6, "effort": "low", "evaluate": False}
ROWS = 120
Y = np.arange(ROWS) % 2
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def run(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)[0]


def numbers(*shape):
    return np.random.default_rng(0).standard_normal((ROWS, *shape)) + Y.reshape(-1, *[1] * len(shape))


def pixels(*shape):
    return (100 + 40 * numbers(*shape)).clip(0, 255).astype(np.uint8)


def awkward_columns():
    """A large offset, a heavy tail, a rating and a plain column."""
    x = numbers(4)
    x[:, 0], x[:, 2], x[3, 1] = 1.7e9 + x[:, 0], x[:, 2].round().clip(-1, 2) / 2, 1e4
    return x


CASES = {
    "linear": (awkward_columns(), {"method": "bdc", "encoder": "linear"}),
    "huge integers": (2**60 + (1000 * numbers(3)).astype(np.int64), {"method": "bdc", "encoder": "linear", "p": 2}),
    "autoencoder": (numbers(6).astype(np.float32), {"method": "bdc", "encoder": "autoencoder", "p": 2}),
    "supervised": (numbers(6), {"method": "ld", "encoder": "supervised", "p": 4}),
    "image autoencoder": (pixels(8, 8), {"method": "bdc", "encoder": "autoencoder", "p": 4}),
    "supervised, channels first": (pixels(3, 8, 12), {"method": "ld", "encoder": "supervised", "p": 4}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_graphs_take_and_give_raw_rows(case, tmp_path):
    x, options = CASES[case]
    result = decoct.distill(x, Y, **options, **QUICK)
    folder = result.to_onnx(tmp_path / "onnx")

    for rows in (x, x[:1]):
        np.testing.assert_allclose(run(folder / "encoder.onnx", rows=rows), result.encode(rows), atol=2e-4)
    latents = np.concatenate([result.encode(x), 50 * result.points])  # the last are far out of range
    found, expected = run(folder / "decoder.onnx", latents=latents), result.decode(latents)
    assert (found.dtype, found.shape) == (x.dtype, expected.shape)
    error = np.maximum(found, expected) - np.minimum(found, expected)
    assert (error <= (1e-4 * np.ptp(x, axis=0) if x.dtype.kind == "f" else 1)).all()
    assert str(decoct.__path__[0]).encode() not in (folder / "encoder.onnx").read_bytes()


def cells(table, folder):
    """A table as the graph takes it, from columns.json alone."""
    columns = []
    for column in json.loads((folder / "columns.json").read_text()):
        values = table[column["name"]]
        if "categories" in column:
            columns.append(pd.Index(column["categories"]).get_indexer(values))
        else:
            columns.append(values.astype("int64") if "timestamp" in column["type"] else values)
    return np.column_stack(columns).astype(np.float64)


def test_a_table_goes_in_as_numbers_and_category_positions(tmp_path):
    x = numbers(3)
    table = pd.DataFrame({"soil": np.where(x[:, 0] > 0, "clay", "sand"), "height": x[:, 1], "kind": Y})
    table["day"] = pd.Timestamp("2024-01-01").as_unit("us") + pd.to_timedelta((9 * x[:, 2]).round(), "D").as_unit("us")
    table.loc[::7, "height"] = table.loc[::9, "soil"] = None
    result = decoct.distill(table, label="kind", method="bdc", **QUICK)
    folder = result.to_onnx(tmp_path)

    new = table.replace({"soil": {"sand": "never seen"}})
    np.testing.assert_allclose(run(folder / "encoder.onnx", rows=cells(new, folder)), result.encode(new), atol=2e-4)
    found, expected = run(folder / "decoder.onnx", latents=result.encode(table)), cells(table, folder)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-4)  # every column is kept, so nothing is lost


def test_a_hidden_category_is_unknown_to_the_graphs_too(tmp_path):
    x = numbers(2)
    table = pd.DataFrame({"soil": np.where(x[:, 0] > 0, "clay", "sand"), "height": x[:, 1]})
    table.loc[7, "soil"] = "peat"  # its slot lies between the other two
    result = decoct.distill(table, method="bdc", holdout=0, **QUICK)
    folder = result.to_onnx(tmp_path)
    assert result.diagnostics["width"] == 4
    assert "peat" not in (folder / "columns.json").read_text()

    rows = cells(table, folder)
    np.testing.assert_allclose(run(folder / "encoder.onnx", rows=rows), result.encode(table), atol=2e-4)
    latents = np.random.default_rng(0).standard_normal((200, result.points.shape[1]), np.float32)
    found, expected = run(folder / "decoder.onnx", latents=latents), cells(result.decode(latents), folder)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def tiny_model(config, folder):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def test_a_pretrained_model_of_images_is_part_of_the_graph(tmp_path):
    model = tiny_model(transformers.Dinov2Config(image_size=28, patch_size=14, **TINY), tmp_path / "model")
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps({"size": 28, "image_mean": [0.5] * 3}))
    x = np.random.default_rng(0).integers(0, 256, (ROWS, 1, 1, 3), np.uint8) // 2 + pixels(8, 8, 3) // 2
    result = decoct.distill(x, Y, method="ld", model=model, p=3, **QUICK)
    folder = result.to_onnx(tmp_path / "onnx")

    # The graph is float32, and the result's own model bfloat16 where the hardware has it.
    np.testing.assert_allclose(run(folder / "encoder.onnx", rows=x), result.encode(x), atol=0.1)
    assert not (folder / "decoder.onnx").exists()


def test_text_goes_in_as_its_embedding(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "wet", "dry", "green", "brown", "leaf"]
    model = tiny_model(transformers.BertConfig(vocab_size=len(words), intermediate_size=16, **TINY), tmp_path / "model")
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(model)
    notes = [" ".join(each) for each in np.random.default_rng(0).choice(words[5:], (ROWS, 6))]
    table = pd.DataFrame(numbers(3)).add_prefix("x").assign(note=notes, kind=Y)
    result = decoct.distill(table, label="kind", text="note", method="ld", model=model, p=4, **QUICK)
    folder = decoct.load(result.save(tmp_path / "all") / "compact.zip").to_onnx(tmp_path / "onnx")

    embedding = result.vectoriser.embedder.texts(notes, lambda _: None).cpu().numpy()
    found = run(folder / "encoder.onnx", rows=cells(table, folder), embedding=embedding)
    np.testing.assert_allclose(found, result.encode(table), atol=2e-4)


@pytest.mark.parametrize("options", [{"learner": "convnet"}, {"budget": 2_500}])
def test_maps_through_cosines_are_exported(options, tmp_path):
    x = np.random.default_rng(0).integers(0, 255, (20, 12, 18, 3), np.uint8)
    result = decoct.distill(x, Y[:20], method="ld", **options, **QUICK)
    result.to_onnx(tmp_path)
    np.testing.assert_allclose(run(tmp_path / "encoder.onnx", rows=x), result.encode(x), atol=1e-3)
    decoded = run(tmp_path / "decoder.onnx", latents=result.points)
    np.testing.assert_allclose(decoded.astype(int), result.decoded, atol=1)
