"""Judge image files with a recipe. Exits 0 if all pass, 1 if any is rejected, 2 on an error."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from edge.cli import quiet_decoders, report
from edge.errors import PickglassError
from edge.files import check_writable, printable
from edge.images import Array, list_images, read_frame, write_image
from edge.inspection.inspector import Inspector
from edge.inspection.overlay import draw_verdict
from edge.inspection.verdict import Reason, Verdict
from edge.progress import CORES, track_map
from edge.recipe.archive import load_recipe

FILE_FAULTS = (Reason.UNREADABLE, Reason.WRONG_SIZE)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="images, or folders to search for them")
    parser.add_argument("--json", action="store_true", help="print one JSON object per frame")
    parser.add_argument("--overlays", type=Path, metavar="DIR", help="save each frame here with its defects marked")


@quiet_decoders()
def main(options: Namespace) -> int:
    inspector = Inspector(load_recipe(options.recipe), CORES)
    paths = _images(options.paths, options.overlays)
    if options.overlays:
        check_writable(options.overlays / _overlay_name(paths[0], set()))
    status = 0
    overlays: set[str] = set()
    for path, (frame, verdict) in zip(paths, judge_files(inspector, paths, "Inspecting"), strict=True):
        print(_as_json(path, verdict) if options.json else printable(_as_text(path, verdict)), flush=True)
        if options.overlays and frame is not None:
            write_image(options.overlays / _overlay_name(path, overlays), draw_verdict(frame, verdict))
        status = max(status, 2 if verdict.reason in FILE_FAULTS else int(not verdict.passed))
    return status


def _images(paths: list[Path], overlays: Path | None) -> list[Path]:
    images = []
    for path in paths:
        found = list_images(path, deep=True) if path.is_dir() else [path]
        if overlays and path.is_dir():
            found = [image for image in found if not image.name.endswith(".marked.png")]
        if not found:
            raise PickglassError(f"{path} holds no images", "give a folder of PNG, JPEG, BMP, TIFF or WebP files")
        images += found
    return images


def judge_files(inspector: Inspector, paths: Sequence[Path], doing: str) -> Iterator[tuple[Array | None, Verdict]]:
    """Each file's frame and verdict. One that cannot be used is reported, and the batch goes on."""
    for path, frame in zip(
        paths, track_map(partial(_frame_or_error, bits=inspector.manifest.view.bits), paths, doing), strict=True
    ):
        if isinstance(frame, PickglassError):
            report(frame)
            yield None, Verdict.unjudged(Reason.UNREADABLE)
            continue
        verdict = judge(inspector, frame)
        if verdict.reason is Reason.WRONG_SIZE:
            width, height = inspector.manifest.view.size
            sizes = f"is {frame.shape[1]}x{frame.shape[0]}, but the recipe was taught on {width}x{height}"
            report(PickglassError(f"{path} {sizes}", "use frames of that size or teach again"))
        yield frame, verdict


def judge(inspector: Inspector, frame: Array) -> Verdict:
    """A recipe's graphs and settings may each load well, and only fail once they are run together."""
    try:
        return inspector.inspect(frame)
    except MemoryError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower base
        cause = " ".join(str(error).split())
        raise PickglassError(f"the recipe's models will not run ({cause})", "teach it again") from error


def _frame_or_error(path: Path, bits: int | None) -> Array | PickglassError:
    try:
        return read_frame(path, bits)
    except PickglassError as error:
        return error


def _overlay_name(path: Path, taken: set[str]) -> str:
    """Never an input's own name, and never the same twice, whichever folders the images came from."""
    name, copy = f"{path.stem}.marked.png", 1
    while name in taken:
        copy += 1
        name = f"{path.stem}-{copy}.marked.png"
    taken.add(name)
    return name


def _as_json(path: Path, verdict: Verdict) -> str:
    fields = {key: value for key, value in asdict(verdict).items() if key in ("reason", "score", "ms", "defects")}
    return json.dumps({"path": str(path), "verdict": "pass" if verdict.passed else "reject", **fields})


def _as_text(path: Path, verdict: Verdict) -> str:
    if verdict.passed:
        return f"pass    {verdict.score:6.2f}  {path}"
    if not verdict.defects:
        return f"REJECT       -  {path}  ({verdict.reason})"
    worst = verdict.defects[0]
    return (
        f"REJECT  {verdict.score:6.2f}  {path}  ({worst.kind or 'defect'} at {worst.x},{worst.y}, by {worst.detector})"
    )
