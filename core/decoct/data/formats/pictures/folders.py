"""What the folders above each image say: which split it is in, and its class."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from decoct.data.roles import listed

Folder = tuple[str, ...]

# A split's word in a folder's name, as in "Train", "val2017", "trainset" or "seg_test".
SPLIT = re.compile(
    r"(?<![a-z])((?P<training>train(ing)?)|test(ing)?|val(id(ation)?)?|dev|eval)[-_ ]?(set|data|images)?(?![a-z])"
)


@dataclass
class Sorting:
    names: list[str]  # of the images to read
    labels: list[str | None] | None
    notes: list[str]


def sort_into_classes(names: list[str], *, one_class_will_do: bool, as_test: bool = False) -> Sorting:
    """An image's class is the top folder in which the images differ, not counting a split."""
    folders = {name: tuple(name.split("/")[:-1]) for name in names}
    splits, notes = _splits({*folders.values()}), []
    training = {each for each in splits if _is_training(each[-1])}
    divided = {each[:-1] for each in training}
    held_back = {
        each for each in splits - training if as_test and each[:-1] in divided and SPLIT.search(each[-1].lower())
    }
    wanted = {each for each in held_back if "test" in each[-1].lower()} or held_back or training
    # Whatever lies beside a wanted folder is left out: the other splits, and loose images.
    chosen = [
        name
        for name in names
        if all(each in wanted for each in _from_the_top(tuple(name.split("/"))) if each[:-1] in divided)
    ]
    if len(chosen) < len(names):
        which = "training folder" if wanted is training else f"folder {listed(sorted({each[-1] for each in wanted}))}"
        notes.append(f"Only the {which} was read, and {len(names) - len(chosen):,} other images left out.")

    paths = {
        folder: tuple(each[-1] for each in _from_the_top(folder) if each not in splits)
        for folder in {folders[name] for name in chosen}
    }
    deepest = max(map(len, paths.values()))
    forks = (level for level in range(deepest) if len({path[level] for path in paths.values() if path[level:]}) > 1)
    # Folders that hold all the images only wrap them, unless this is a test set with a single class.
    level = next(forks, deepest - 1 if one_class_will_do else -1)
    if level < 0:
        return Sorting(chosen, None, notes)
    # macOS writes an accent apart from its letter. Images beside the class folders have no class.
    classes = {folder: unicodedata.normalize("NFC", path[level]) for folder, path in paths.items() if path[level:]}
    if deepest > level + 1:
        notes.append(f"The classes are {listed(sorted({*classes.values()}), 5)}, with all the folders within them.")
    return Sorting(chosen, [classes.get(folders[name]) for name in chosen], notes)


def _from_the_top(folder: Folder) -> list[Folder]:
    return [folder[:end] for end in range(1, len(folder) + 1)]


def _splits(folders: set[Folder]) -> set[Folder]:
    """Those that are splits, told by their neighbours: `train` beside `test` is one, and beside `bus` a class."""
    children: dict[Folder, set[str]] = defaultdict(set)
    for each in {each for folder in folders for each in _from_the_top(folder)}:
        children[each[:-1]].add(each[-1])
    return {(*parent, name) for parent, names in children.items() if _are_splits(names) for name in names}


def _are_splits(names: set[str]) -> bool:
    # What is left of two splits' names is the same, unlike "bullet_train" and "test_tube".
    rests = {name: re.sub(r"[\W\d_]", "", SPLIT.sub("", name.lower())) for name in names if SPLIT.search(name.lower())}
    training = {rest for name, rest in rests.items() if _is_training(name)}
    held_back = {rest for name, rest in rests.items() if not _is_training(name)}
    return bool(training & held_back) or (len(rests) == len(names) and not any(rests.values()))


def _is_training(name: str) -> bool:
    return any(word["training"] for word in SPLIT.finditer(name.lower()))
