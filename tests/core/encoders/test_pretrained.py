import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import cosine_similarity

import decoct
from decoct.encoders.pretrained import Embedder
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.errors import InputError
from decoct.progress import silent
from decoct.result.upgrades import upgraded

transformers = pytest.importorskip("transformers")
SentenceTransformer = pytest.importorskip("sentence_transformers").SentenceTransformer
sentence_modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")

CPU = torch.device("cpu")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "card", "lost", "my", "rate", "the"]
TEXTS = ["lost my card " * 5, "", "the rate", "card", "my unheard word", "the " * 5000]
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.2}
MEAN, DEVIATION = [0.6, 0.5, 0.2], [0.2, 0.3, 0.4]


def embedder_of(folder):
    return Embedder(PretrainedModel.named(str(folder)), CPU)


def saved(config, folder, seed=0):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    config = transformers.BertConfig(vocab_size=len(WORDS), intermediate_size=32, max_position_embeddings=40, **SMALL)
    folder = saved(config, tmp_path_factory.mktemp("bert"))
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


@pytest.fixture
def text_copy(text_model, tmp_path):
    return shutil.copytree(text_model, tmp_path / "model")


@pytest.fixture(scope="module", params=["dinov2", "resnet", "vit"])
def image_model(request, tmp_path_factory):
    config = {
        "dinov2": transformers.Dinov2Config(image_size=28, patch_size=14, **SMALL),
        "resnet": transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1]),
        "vit": transformers.ViTConfig(image_size=28, patch_size=14, intermediate_size=32, **SMALL),
    }[request.param]
    folder = saved(config, tmp_path_factory.mktemp(request.param))
    settings = {"size": {"height": 28, "width": 28}, "image_mean": MEAN, "image_std": DEVIATION}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def token_states(folder, texts=TEXTS):
    """Each text's states, from the model run on that text alone."""
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    return [model(**tokenizer(text, return_tensors="pt", truncation=True, max_length=40))[0][0] for text in texts]


def assert_embeddings(found, directions):
    assert found.dtype == torch.float32
    torch.testing.assert_close(found.norm(dim=1), torch.ones(len(directions)))
    assert cosine_similarity(found, directions).min() > 0.999


def test_texts_are_the_mean_of_their_tokens_in_the_given_order(text_model):
    with torch.device("meta"):
        found = embedder_of(text_model).texts(TEXTS * 200, silent)
    assert_embeddings(found, torch.stack([states.mean(0) for states in token_states(text_model)] * 200))


def sentence_model(folder, pooling="mean", dense=False, **settings):
    """Saves the transformer in `folder` again, as the library's publishers do."""
    modules = [sentence_modules.Transformer(str(folder)), sentence_modules.Pooling(16, pooling)]
    modules += [sentence_modules.Dense(16, 5)] if dense else []
    target = folder.with_name("sentences")
    SentenceTransformer(modules=modules, device="cpu", **settings).save(str(target), create_model_card=False)
    return target


@pytest.mark.parametrize(("pooling", "token"), [("cls", 0), ("lasttoken", -1)])
def test_a_sentence_model_may_ask_for_one_token(text_copy, pooling, token):
    found = embedder_of(sentence_model(text_copy, pooling)).texts(TEXTS, silent)
    assert_embeddings(found, torch.stack([states[token] for states in token_states(text_copy)]))


def test_a_models_prompt_and_dense_layer_are_used(text_copy):
    folder = sentence_model(text_copy, dense=True, prompts={"own": "my rate "}, default_prompt_name="own")
    layer = load_file(folder / "2_Dense/model.safetensors")
    means = torch.stack([states.mean(0) for states in token_states(text_copy, [f"my rate {text}" for text in TEXTS])])
    expected = torch.tanh(means @ layer["linear.weight"].T + layer["linear.bias"])
    assert_embeddings(embedder_of(folder).texts(TEXTS, silent), expected)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode": "cls"}, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda states: states[0]),
    ],
)
def test_a_result_of_format_1_is_embedded_as_it_was_then(text_copy, pooling, pool):
    folder = sentence_model(text_copy, dense=True, prompts={"own": "my rate "}, default_prompt_name="own")
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    with zipfile.ZipFile(Path(__file__).parents[2] / "stored/0.1.0/text-pretrained/bundle.zip") as bundle:
        manifest = json.loads(bundle.read("manifest.json")) | {"model": str(folder)}
    found = Embedder(PretrainedModel(**upgraded(manifest)["model"]), CPU).texts(TEXTS, silent)
    assert_embeddings(found, torch.stack([pool(states) for states in token_states(text_copy)]))


def test_a_language_model_needs_no_padding_token_and_takes_empty_texts(tmp_path):
    config = transformers.GPT2Config(vocab_size=4, n_embd=8, n_layer=1, n_head=1, n_positions=40)
    vocabulary = {"a": 0, "b": 1, "c": 2, "<|endoftext|>": 3}
    transformers.GPT2Tokenizer(vocab=vocabulary, merges=[]).save_pretrained(saved(config, tmp_path))
    embedder = embedder_of(tmp_path)
    alone = [embedder.texts([text], silent) for text in ("", "abc", "b")]
    assert_embeddings(embedder.texts(["", "abc", "b"], silent), torch.cat(alone))


def test_a_dense_layer_is_pinned_and_never_unpickled(text_copy):
    embedder = embedder_of(folder := sentence_model(text_copy, dense=True))
    embedder.texts(TEXTS, silent)
    pickle_the_weights(folder / "2_Dense")
    with pytest.raises(InputError, match="other weights"):
        Embedder(embedder.model, CPU).texts(TEXTS, silent)
    with pytest.raises(InputError, match="safetensors"):
        embedder_of(folder).texts(TEXTS, silent)


def test_loading_is_silent_and_leaves_no_trace(text_model, capfd):
    def settings():
        return transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()

    before, state = settings(), torch.get_rng_state()
    embedder = embedder_of(text_model)
    embedder.texts(TEXTS, silent)
    assert embedder.size_bytes == sum(each.nbytes for each in load_file(text_model / "model.safetensors").values())
    assert (settings(), tuple(capfd.readouterr())) == (before, ("", ""))
    assert torch.equal(state, torch.get_rng_state())


def test_images_are_normalised_as_the_model_asks(image_model):
    images = torch.rand(5, 28, 28, 3, generator=torch.Generator().manual_seed(0))
    pixels = ((images - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(0, 3, 1, 2)
    output = transformers.AutoModel.from_pretrained(image_model)(pixels)
    expected = output.pooler_output.flatten(1) if "resnet" in image_model.name else output.last_hidden_state[:, 0]
    with torch.device("meta"):
        found = embedder_of(image_model).images(images.flatten(1), (28, 28, 3), silent)
    assert_embeddings(found, expected)


@pytest.mark.parametrize("size", [(9, 5), (100, 60)])
def test_grey_and_transparent_images_embed_like_their_colour_copies(image_model, size):
    embedder, grey = (
        embedder_of(image_model),
        torch.rand(3, *size, 1, generator=torch.Generator().manual_seed(0)),
    )
    colour = embedder.images(grey.expand(-1, -1, -1, 3).flatten(1), (*size, 3), silent)
    for images in (grey, torch.cat([grey, 1 - grey], 3), torch.cat([grey, grey, grey, 1 - grey], 3)):
        assert_embeddings(embedder.images(images.flatten(1), images.shape[1:], silent), colour)
    with pytest.raises(InputError, match="5 channels"):
        embedder.images(torch.zeros(1, 20), (2, 2, 5), silent)


def test_the_wrong_kind_of_model_is_refused(text_model, image_model):
    with pytest.raises(InputError, match="not an encoder of images"):
        embedder_of(text_model).images(torch.zeros(1, 4), (2, 2, 1), silent)
    with pytest.raises(InputError, match="not an encoder of text"):
        embedder_of(image_model).texts(TEXTS, silent)


def pickle_the_weights(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def ask_for_own_code(folder):
    (folder / "own.py").write_text("raise SystemExit('the code ran')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))


def ask_for_an_own_module(folder):
    (folder / "own.py").write_text("raise SystemExit('the code ran')")
    (folder / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]')


def copy_only_the_pooling(folder):
    (folder / "1_Pooling").mkdir()


def cut_the_weights_short(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:500])


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["embeddings.word_embeddings.weight"]
    save_file(weights, folder / "model.safetensors")


def drop_the_tokeniser(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "could not be loaded"),
        (pickle_the_weights, "safetensors"),
        (ask_for_own_code, "no code of its own"),
        (ask_for_an_own_module, "no code of its own"),
        (copy_only_the_pooling, "modules.json"),
        (cut_the_weights_short, "could not be loaded"),
        (drop_a_weight, "word_embeddings"),
        (drop_the_tokeniser, "tokeniser"),
    ],
)
def test_an_unusable_model_is_refused_on_first_use(text_copy, spoil, message):
    spoil(text_copy)
    embedder = embedder_of(text_copy)
    with pytest.raises(InputError, match=message):
        embedder.texts(TEXTS, silent)


def stored_result(model, folder):
    texts = ["lost my card", "the rate", "my card", "rate"] * 5
    result = decoct.distill(texts, [0, 1] * 10, method="ld", m=4, model=str(model), effort="low", evaluate=False)
    return result.save(folder), texts, result.encode(texts)


def test_other_weights_under_the_same_name_are_refused(text_copy, tmp_path):
    folder, texts, _ = stored_result(text_copy, tmp_path / "result")
    saved(transformers.AutoConfig.from_pretrained(text_copy), text_copy, seed=1)
    result = decoct.load(folder)
    assert len(result.decoded) == 4
    for use in (result.predict, result.encode, lambda x: decoct.distill(x, method="bdc", encoder_from=result)):
        with pytest.raises(InputError, match="other weights"):
            use(texts)


def test_a_result_keeps_its_revision_when_the_hubs_model_moves_on(text_model, tmp_path, monkeypatch):
    def publish(commit, seed):
        folder = shutil.copytree(text_model, cached / "snapshots" / commit)
        saved(transformers.AutoConfig.from_pretrained(folder), folder, seed)
        (cached / "refs/main").write_text(commit)

    cached = tmp_path / "hub/models--lab--tiny"
    (cached / "refs").mkdir(parents=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cached.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    publish("a" * 40, seed=0)
    folder, texts, latents = stored_result("lab/tiny", tmp_path / "result")
    publish("b" * 40, seed=1)
    assert (decoct.load(folder).encode(texts) == latents).all()
    assert (stored_result("lab/tiny", tmp_path / "later")[2] != latents).any()


@pytest.mark.parametrize("package", ["transformers", "sentence_transformers"])
def test_a_missing_extra_says_how_to_install_it(text_model, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=r"pip install 'decoct\[pretrained\]'"):
        embedder_of(text_model).texts(TEXTS, silent)
