"""Finds the image that a label means, though the label was made in another folder or on another computer."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from edge.errors import PickglassError
from edge.videos import frame_path, is_video
from export.data.names import folded, place_of, split_of

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's


class ImageIndex:
    def __init__(self, images: Iterable[Path]) -> None:
        self._named: dict[str, list[Path]] = defaultdict(list)
        self._stems: dict[str, list[Path]] = defaultdict(list)
        self._videos = []
        self._place = cache(place_of)
        for path in images:
            self._named[folded(path.name)].append(path)
            self._stems[folded(path.stem)].append(path)
            self._videos += [path] * is_video(path)

    def has_namesake(self, label_file: Path) -> bool:
        return bool(self._called(folded(label_file.stem)))

    def is_named_in(self, text: str) -> bool:
        """Whether JSON names several of the images, without their endings. A number alone could be anything."""
        words = {word for word in text.split('"')[1::2] if not word.isdecimal()}
        return sum(folded(word) in self._stems for word in words) > 1

    def find(self, name: str, label_file: Path, is_for_one: bool = False, split: str | None = None) -> Path | None:
        """A file for one image goes by its own name first: people rename both, and the name inside stays."""
        path = PurePosixPath(folded(name.strip().replace("\\", "/")))
        plain = PurePosixPath(folded(unquote(re.sub(r"^.*\?d=|\?.*", "", name).strip()).replace("\\", "/")))
        own = folded(label_file.stem) if is_for_one else ""
        for each in (own, path.name, plain.name, _UPLOAD_PREFIX.sub("", own or plain.name)):
            if found := self._called(each) or (each != own and self._stems.get(PurePosixPath(each).stem)):
                return self._nearest(found, plain, label_file, is_for_one, split)
        if (frame := re.fullmatch(r"frame_(\d+)(\.\w+)?", own or plain.name)) and len(self._videos) == 1:  # CVAT's
            return frame_path(self._videos[0], int(frame[1]))
        return None

    def _called(self, name: str) -> list[Path]:
        return self._named.get(name) or self._stems.get(name, [])

    def _nearest(
        self, found: list[Path], stated: PurePosixPath, label_file: Path, is_for_one: bool, split: str | None
    ) -> Path:
        if len(found) == 1:
            return found[0]
        home = self._place(label_file.parent)

        def is_pointed_at(path: Path) -> int:
            return folded(path) == folded(label_file.parent / stated)

        def likeness_of_path(path: Path) -> int:
            return _shared(stated.parts[:-1][::-1], tuple(map(folded, path.parent.parts))[::-1])

        def nearness(path: Path) -> int:
            return 1000 * (self._place(path.parent) == home) + _shared(home, self._place(path.parent))

        def is_in_split(path: Path) -> int:
            return split is not None and split_of(path.parent.parts[::-1]) == split

        def is_beside(path: Path) -> int:
            return path.parent == label_file.parent

        def has_name(path: Path) -> int:
            return folded(path.name) == stated.name

        tests: list[Callable[[Path], int]] = [is_pointed_at, is_in_split, likeness_of_path, is_beside, nearness]
        for test in [is_beside, nearness, likeness_of_path, has_name] if is_for_one else tests:
            if len(found) > 1:
                scores = list(map(test, found))
                found = [path for path, score in zip(found, scores, strict=True) if score == max(scores)]
        if len(found) > 1:
            raise PickglassError(
                f"a label in {label_file} could belong to {found[0]} or to {found[1]}",
                "give its image's folder in the label, or rename one image",
            )
        return found[0]


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
