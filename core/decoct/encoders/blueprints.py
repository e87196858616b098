"""A network's layout as JSON, and back."""

from typing import Any

from decoct.encoders.branches import Downward, Perceptron, Upward
from decoct.encoders.convolutional import ConvolutionalBackbone
from decoct.encoders.cosines import FromCosines, ToCosines
from decoct.encoders.interface import Network
from decoct.encoders.layers import Affine, Chain, Group, Rescale, Sum
from decoct.encoders.supervised_layers import DenseBackbone

# Stored results hold these tags, so a tag never changes, whatever becomes of its class.
TAGS: dict[str, type[Network]] = {
    "affine": Affine,
    "rescale": Rescale,
    "chain": Chain,
    "sum": Sum,
    "perceptron": Perceptron,
    "downward": Downward,
    "upward": Upward,
    "dense": DenseBackbone,
    "convolutional": ConvolutionalBackbone,
    "to_cosines": ToCosines,
    "from_cosines": FromCosines,
}


def blueprint(network: Any) -> dict[str, Any]:
    tag = next(tag for tag, kind in TAGS.items() if type(network) is kind)
    if isinstance(network, Group):
        return {"tag": tag, "parts": [blueprint(each) for each in network.parts]}
    return {"tag": tag, "config": network.config}


def build(plan: dict[str, Any]) -> Network:
    """The network of a `blueprint`, without its weights."""
    return TAGS[plan["tag"]](*map(build, plan.get("parts", [])), **plan.get("config", {}))
