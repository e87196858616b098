"""Manifests of every released format, brought up to today's as they are read.

The numbers and rules here are those of the release that wrote the format. They are never retuned, and never shared
with the code that fits.
"""

import math
from typing import Any

from decoct.errors import InputError

Json = dict[str, Any]


def upgraded(manifest: Json) -> Json:
    if (found := manifest["format_version"]) > FORMAT_VERSION:
        raise InputError(f"This result has format {found}, and decoct reads up to {FORMAT_VERSION}. Upgrade decoct.")
    for upgrade in UPGRADES[found - 1 :]:
        manifest = manifest | upgrade(manifest)
    return manifest


def _from_1(old: Json) -> Json:
    options, targets, preparation = old["options"], old["targets"], dict(old["preparation"])
    if preparation["kind"] == "images":
        low, high = preparation["low"], preparation["high"]
        whites = [white for white in (1.0, 255.0, 65535.0) if low >= 0 and high <= white <= 2 * (high - low)]
        preparation["black"], preparation["span"] = (0.0, whites[0]) if whites else (low, (high - low) or 1.0)
        preparation["from_files"] = False
    else:
        preparation["scaling"] = preparation["scaling"] | {
            "knee": 6.0 if preparation["scaling"]["soft_tails"] else None
        }
    for column in (each for each in preparation.get("columns", []) if each["form"] == "category"):
        column |= {
            "slots": list(range(len(column["values"]))),
            "width": len(column["values"]) + (column["pooled"] is not None),
        }
    preparation["read_options"] = _reading_from_1(preparation)
    form = None
    if options["method"] == "ld" and targets["task"] == "regression":
        form = "responses"
    elif options["method"] == "ld":
        few = options["m"] * len(targets["classes"]) <= 2**17
        form = "logits" if few and options["objective"] == "transfer" else "one_hot_means"
    # A reused encoder's history is not known, so it is kept as it is.
    balanced = options["method"] == "ld" or options["encoder_from"] is not None
    return {
        "input": old["input"] | {"grouped": False},
        "soft_label_form": form,
        "preparation": preparation,
        "model": old["model"] and _model_from_1(old["model"], preparation),
        "codec": {"name": options["encoder"].replace("pretrained", "linear"), "balanced": balanced},
        "encoder": _network_from_1(old["encoder"]),
        "decoder": _network_from_1(old["decoder"]),
    }


def _reading_from_1(preparation: Json) -> Json:
    """That release read neither 2024-01 as a date nor missing=[] as a wish, and ended its two-digit years in 2068."""
    options, columns = preparation["read_options"], preparation.get("columns", [])
    words = [each for each in columns if each["form"] == "category" and each["type"] == "large_string"]
    kinds = {each["name"]: "category" for each in words if any(map(str.isdigit, str(each["values"])))}
    missing = options.get("missing")
    return options | {"last_year": 2068, "kinds": kinds or None, "missing": missing if any(missing or ()) else None}


def _model_from_1(name: str, preparation: Json) -> Json:
    features = [each for each in preparation.get("columns", []) if each["name"] in preparation["features"]]
    weight = max(1, sum(1 + each.get("has_gaps", False) for each in features)) ** 0.5
    # The release knew two ways to pool, and no dense layers or prompts. Its points lie in that space, right or wrong.
    texts = {"whole": False, "text_weight": weight, "longest_text": 256, "characters_per_token": 32}
    images = {"most_enlargement": 4, "side_steps": {"dinov2": 14, "resnet": 32, "convnext": 32}}
    return {"name": name, "revision": None, "sha256": None, **texts, **images}


def _network_from_1(plan: Json) -> Json:
    tag, config = plan["kind"].removesuffix("Features").lower(), plan["config"]
    if "parts" in config:
        return {"tag": tag, "parts": [_network_from_1(each) for each in config["parts"]]}
    if tag in ("downward", "upward"):
        levels = [(config["shape"][2], *config["shape"][:2])]
        while len(levels) == 1 or max(levels[-1][1:]) > 8:
            levels.append((16 * min(len(levels), 2), *((side + 1) // 2 for side in levels[-1][1:])))
        config = {"levels": levels, "p": config["p"]}
    if tag == "convolutional":
        factor = math.ceil(math.sqrt(math.prod(config["shape"][:2]) / 48**2))
        size = [math.ceil(side / factor) for side in config["shape"][:2]]
        layers = [
            [channels, *(2 if place == 0 and side >> halvings >= 4 else 1 for side in size)]
            for halvings, stage in enumerate(config["stages"])
            for place, channels in enumerate(stage)
        ]
        config = {"shape": config["shape"], "size": size, "stem": config["stem"], "layers": layers, "mirror": 0.3}
    return {"tag": tag, "config": config}


UPGRADES = [_from_1]  # each gives the entries that the next format changes
FORMAT_VERSION = len(UPGRADES) + 1
