"""Encode: fit or reuse an encoder, and take the training rows into its latent space."""

import copy
from dataclasses import dataclass, replace

from torch import Tensor

from decoct.checks import check_width
from decoct.encoders.choice import Choice, choose_codec
from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import run
from decoct.encoders.linear import balanced
from decoct.progress import Tick, part
from decoct.stages.prepare import Prepared


@dataclass(frozen=True)
class Encoded:
    prepared: Prepared
    choice: Choice
    latents: Tensor  # (n, p), of the training rows


def encode(prepared: Prepared, tick: Tick) -> Encoded:
    request = prepared.dataset.request
    if request.earlier is None:
        choice = _fit(prepared, part(tick, 0, 0.9))
    else:
        encoder, decoder = (
            copy.deepcopy(each).to(request.device) for each in (request.earlier.encoder, request.earlier.decoder)
        )
        choice = Choice(Codec(encoder, decoder), request.earlier.options["encoder"])
    for network in (choice.codec.encoder, choice.codec.decoder):
        network.eval().requires_grad_(False)
    prepared.dataset.notes.extend(choice.codec.notes)
    return Encoded(prepared, choice, run(choice.codec.encoder, prepared.training.numbers, part(tick, 0.9, 1)))


def _fit(prepared: Prepared, tick: Tick) -> Choice:
    """After a pretrained model, the embeddings are plain vectors, and `auto` keeps to a linear map of them."""
    request, rows, preparation = prepared.dataset.request, prepared.training, prepared.features.preparation
    options, embedded = request.options, prepared.features.embedder is not None
    check_width(options, rows.numbers.shape[1])
    if embedded and options.encoder == "auto":
        options = options.model_copy(update={"encoder": "pretrained"})
    shape = None if embedded else preparation.image_shape
    training = Training(rows.numbers, rows.targets, shape, options.effort, request.generator, tick)
    choice = choose_codec(training, options, int(prepared.dataset.counts.sum()), preparation.is_table and not embedded)
    if options.method == "ld" and choice.name == "linear":
        choice = replace(choice, codec=balanced(choice.codec, rows.numbers))
    return replace(choice, name="pretrained") if embedded else choice
