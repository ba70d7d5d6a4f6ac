"""Where frames are divided into train, val and test, chooses those for teaching or for evaluating."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from edge.errors import PickglassError
from export.data.names import SPLITS, is_container, is_good, split_of

_SERVING = {"train": ("train", "val"), "test": ("test", "val", "train")}


@dataclass(frozen=True)
class ChosenSplit:
    """`base` is the folder whose sub-folders may be kinds. `others` belong to no split, and are not read."""

    base: Path
    frames: list[Path]
    others: list[Path]


def unread_splits(root: Path, frames: Sequence[Path], wanted: str) -> list[str]:
    """Those that are known from the folders alone to be of no use."""
    present = {split for split, _ in _by_folder(root, frames).values()}
    return [split for split in SPLITS if split != _choose(present, wanted)] if present else []


def choose_split(
    root: Path, frames: Sequence[Path], wanted: str, listed: Mapping[Path, str], has_labels: bool
) -> ChosenSplit:
    """`listed` are the splits that files give. A labelling tool may call all that it exports `train`."""
    in_folders = _by_folder(root, frames)
    places = in_folders or {path: (split, root) for path, split in listed.items()}
    if not places:
        return ChosenSplit(root, list(frames), [])
    present = {split for split, _ in places.values()}
    if not in_folders and "train" not in present and len(places) < len(frames):  # only a test list: the rest teach
        places, present = {path: places.get(path, ("train", root)) for path in frames}, present | {"train"}
    split = _choose(present, wanted)
    if split is None or (split == "train" != wanted and not has_labels):
        raise PickglassError(f"{root} has no {wanted}/ folder", "add one, or give the folder that holds the frames")
    if not in_folders:  # a table of boxes leaves out the good frames, and with one split they can only be its own
        rest = ("train" if len(present) > 1 else split, root)
        places = {path: places.get(path, rest) for path in frames}
    chosen = [path for path in frames if path in places and places[path][0] == split]
    homes = {places[path][1] for path in chosen}
    return ChosenSplit(
        homes.pop() if len(homes) == 1 else root, chosen, [path for path in frames if path not in places]
    )


def _choose(present: Collection[str], wanted: str) -> str | None:
    return next((split for split in _SERVING[wanted] if split in present), None)


def _by_folder(root: Path, frames: Sequence[Path]) -> dict[Path, tuple[str, Path]]:
    """Each frame's split and the folder that says so. Deep down, a lone `test` is more likely the name of a run."""

    @cache
    def place(folder: Path) -> tuple[str, Path, bool] | None:
        parts = folder.relative_to(root).parts
        for depth, name in enumerate(parts):
            if split := split_of([name]):
                return split, root.joinpath(*parts[: depth + 1]), all(map(is_container, parts[:depth]))
        return None

    found = {path: each for path in frames if (each := place(path.parent))}
    if not any(is_at_top or split == "train" for split, _, is_at_top in found.values()):
        return {}
    if len(found) < len(frames) and all(split == "val" for split, _, _ in found.values()):  # it is a kind's name
        return {}
    # In good/train/ beside hole/train/, the kinds lie above the splits.
    is_below_kinds = any(is_good(home.parent.name) for _, home, is_at_top in found.values() if not is_at_top)
    return {path: (split, root if is_below_kinds else home) for path, (split, home, _) in found.items()}
