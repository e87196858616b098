"""Texts through sentence-transformers, in batches short enough for a job to be cancelled between them."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from decoct.data.files import files_of
from decoct.encoders.pretrained_loading import UNLOADABLE, loading, require_whole
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.numerics.blocks import MODEL_TOKENS, TOKENISED_TEXTS
from decoct.options import DEFAULT_TEXT_MODEL
from decoct.progress import Tick

MOST_PADDING = 1 / 16  # of a full batch's tokens: about what it costs to start another batch


class TextModel:
    def __init__(self, model: PretrainedModel, folder: Path, dtype: torch.dtype, device: torch.device) -> None:
        with loading(model):
            network = _load(model, folder, dtype)
        self._tokenizer = tokenizer = network.tokenizer
        # Without its files, transformers makes a tokeniser to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise model.refusal("has no tokeniser. Save the tokeniser's files beside the weights.")
        if tokenizer.pad_token is None:  # as in language models. It is masked, so any will do.
            tokenizer.pad_token_id = 0
        network.max_seq_length = min(model.longest_text, network.max_seq_length)
        self._characters = model.characters_per_token * network.max_seq_length
        self._network, self._device = network.to(device), device

    def __call__(self, texts: list[str], tick: Tick) -> Tensor:
        """The embeddings (n, e) of n texts, of unit length."""
        result = torch.empty(len(texts), self._network.get_embedding_dimension(), device=self._device)
        done = 0
        for rows, batch in self._batches([text[: self._characters] for text in texts]):
            tick(done / len(texts))
            with torch.device(self._device):
                found = self._network.encode(
                    batch, batch_size=len(batch), convert_to_tensor=True, show_progress_bar=False
                )
            result[rows] = functional.normalize(found.float())
            done += len(rows)
        return result

    def _batches(self, texts: list[str]) -> Iterator[tuple[list[int], list[str]]]:
        """Rows and their texts. Those with as many tokens share a batch, so that little time goes on padding."""
        by_characters = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        for start in range(0, len(texts), TOKENISED_TEXTS):
            rows = by_characters[start : start + TOKENISED_TEXTS]
            tokens = self._tokenizer([texts[row] for row in rows], truncation=True)["input_ids"]
            lengths = dict(zip(rows, map(len, tokens), strict=True))
            rows.sort(key=lengths.__getitem__, reverse=True)
            while rows:
                count = _batch_size([lengths[row] for row in rows], MODEL_TOKENS[self._device.type])
                batch, rows = rows[:count], rows[count:]
                # A network needs at least one token.
                yield batch, [texts[row] if lengths[row] else self._tokenizer.pad_token for row in batch]


def _batch_size(lengths: list[int], most_tokens: int) -> int:
    """How many of the falling `lengths` to take, once they are padded to the first."""
    taken = lengths[: max(1, most_tokens // max(1, lengths[0]))]
    return bisect_right([*accumulate(taken[0] - each for each in taken)], MOST_PADDING * most_tokens)


def _load(model: PretrainedModel, folder: Path, dtype: torch.dtype) -> Any:
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Transformer

    # These overrule the model's own settings, which could ask for kernels from the hub.
    safely = {"dtype": dtype, "use_safetensors": True, "use_kernels": False, "attn_implementation": None}
    if model.whole:
        _check_files(model, folder)
        network = SentenceTransformer(
            str(folder), device="cpu", trust_remote_code=False, local_files_only=True, model_kwargs=safely
        )
    else:
        network = SentenceTransformer(modules=_pooled_transformer(folder, safely), device="cpu")
    # A model that also takes pictures or sound would open any text that looks like a file's path or address.
    if not isinstance(network[0], Transformer) or {*network.modalities} - {"text", "message"}:
        raise model.refusal(f"is not an encoder of text. Name one that is, such as {DEFAULT_TEXT_MODEL!r}.")
    # The loader's report does not pass through sentence-transformers, but it marks each weight that it found.
    weights = network.transformers_model.named_parameters()
    found = {name: getattr(weight, "_is_hf_initialized", False) for name, weight in weights}
    require_whole(model, [name for name in found if not found[name]] if any(found.values()) else [])
    return network


def _check_files(model: PretrainedModel, folder: Path) -> None:
    files = {*files_of(folder)}
    # A dense layer without safetensors would be read from its pickle, whatever the loader is told.
    for pickle in (each for each in files if each.name == "pytorch_model.bin"):
        if pickle.with_name("model.safetensors") not in files:
            raise model.refusal(UNLOADABLE)
    if (folder / "1_Pooling").is_dir() and folder / "modules.json" not in files:
        raise model.refusal("lacks the modules.json that says how it pools. Fetch or copy the whole model.")


def _pooled_transformer(folder: Path, model_kwargs: dict[str, Any]) -> list[Any]:
    """The modules of a model that is not used `whole`."""
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    transformer = Transformer(
        str(folder),
        model_kwargs=model_kwargs | {"trust_remote_code": False},
        processor_kwargs={"trust_remote_code": False, "padding_side": "right"},
        config_kwargs={"trust_remote_code": False},
        modality_config={"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
        module_output_name="token_embeddings",
    )
    settings = folder / "1_Pooling/config.json"
    first_token = settings.exists() and json.loads(settings.read_bytes()).get("pooling_mode_cls_token")
    return [transformer, Pooling(transformer.get_embedding_dimension(), "cls" if first_token else "mean")]
