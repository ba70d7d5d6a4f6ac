"""What people's names for folders and classes mean."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path, PurePath
from unicodedata import normalize

from edge.files import printable

SPLITS = ("train", "val", "test")
_MOST_LEVELS = 3
DEFECT = "defect"  # the kind of a fault that nobody named

# Not any name that starts so: "normal wear" and "good and bad" must never be taught as good.
_GOOD = re.compile(
    r"(good|ok|okay|pass|passed|normal|(defect|fault|flaw).?free|(no|non|not).?(defects?|defective|faults?|faulty)"
    r"|gut|i\.?o|bon|bueno|buono|conforme|良品|正常)(.?(images|frames|parts|samples|run|lot|batch))?[\W\d_]*",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"_*(background|none|null|nan|n/a|-)_*", re.IGNORECASE)
_BAD = re.compile(
    r"(bad|ng|nok|n\.?i\.?o|not.?(ok|good)|fail(ed)?|reject(s|ed)?|defect(s|ive)?|fault(s|y)?|abnormal"
    r"|anomal(y|ies|ous))(.?(images|frames|parts|samples))?[\W\d_]*",
    re.IGNORECASE,
)
_SPLIT = re.compile(
    r"(?:obj_)?(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)"
    r"(?:[-_ ]?(?:20\d\d|data|set|images|labels|annotations))?",
    re.IGNORECASE,
)
_IMAGES = re.compile(r"(jpeg|png)?(images?|imgs?)|frames|photos|pictures|videos|data|default", re.IGNORECASE)
_LABELS = re.compile(r"(.*[-_ ])?(labels?|annotations?)([-_ ].*)?|anns?|annots?|xmls?|jsons?|txts?", re.IGNORECASE)
_BARE_LABELS = re.compile(r"labels?|annotations?|instances|coco|ground.?truth", re.IGNORECASE)
_MASKS = re.compile(r"masks?|ground.?truths?|gt|annotations?|segmentation(class|object)", re.IGNORECASE)


def is_good(name: str) -> bool:
    return bool(_GOOD.fullmatch(normalize("NFKC", name)))


@cache
def is_no_defect(name: str) -> bool:
    """For a class, which unlike a folder may also say that there is nothing."""
    return is_good(name) or bool(_NOTHING.fullmatch(name))


def is_bad(name: str) -> bool:
    return bool(_BAD.fullmatch(normalize("NFKC", name)))


def says_bad(stem: str) -> bool:
    """For a file's name, such as NG_0012. `no_defect_12` does not."""
    words = re.split(r"[\W_]+", stem)
    return any(map(is_bad, words)) and not any(is_good(" ".join(pair)) for pair in pairwise(words))


def is_unlabelled(name: str) -> bool:
    """Roboflow gives this class to an image that has no other."""
    return name.casefold() in ("unlabeled", "unlabelled")


def names_labels_of(name: str, folder: str) -> bool:
    """Beside `boards`, so are `labels` and `boards_labels`, but not `cloth_labels`."""
    rest = folded(name).replace(folded(folder), "", 1).strip("-_. ")
    return not rest or bool(_BARE_LABELS.fullmatch(rest) or _BARE_LABELS.fullmatch(name))


def is_label_folder(name: str) -> bool:
    return bool(_LABELS.fullmatch(name))


def is_mask_folder(name: str) -> bool:
    return bool(_MASKS.fullmatch(name))


def is_container(name: str) -> bool:
    """A folder such as images/ or train/, whose name says nothing of what its frames show."""
    return bool(_IMAGES.fullmatch(name) or _SPLIT.fullmatch(name))


def folders_above(folder: Path) -> list[Path]:
    """Where labels and masks may lie. Those of images/train lie in labels/train."""
    above: list[Path] = []
    while is_container(folder.name) and len(above) < _MOST_LEVELS:
        above.append(folder := folder.parent)
    return above


def split_of(names: Iterable[str]) -> str | None:
    """The first of SPLITS that one of `names` stands for."""
    return next(
        (SPLITS[found.lastindex - 1] for found in map(_SPLIT.fullmatch, names) if found and found.lastindex), None
    )


def folded(name: object) -> str:
    """Windows and macOS tell neither cases nor the two ways to write an accent apart."""
    text = str(name)
    return (text if text.isascii() and text.isprintable() else printable(text)).casefold()


def place_of(folder: PurePath) -> tuple[str, ...]:
    """What a frame's folder has in common with the folder of its labels."""
    telling = (name for name in folder.parts if not (_IMAGES.fullmatch(name) or is_label_folder(name)))
    return tuple(split_of([name]) or folded(name) for name in telling)


def short_name(path: PurePath) -> str:
    """A frame with its folder, for a message."""
    return PurePath(path.parent.name, path.name).as_posix()


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
