"""Judge image files with a recipe. Exits 0 if all pass, 1 if any is rejected, 2 on an error."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from edge.cli import report
from edge.errors import PickglassError
from edge.images import Array, list_images, read_frame, write_image
from edge.inspector import Inspector
from edge.overlay import draw_verdict
from edge.progress import track
from edge.recipe import load_recipe
from edge.verdict import Reason, Verdict


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="images, or folders to search for them")
    parser.add_argument("--json", action="store_true", help="print one JSON object per frame")
    parser.add_argument("--overlays", type=Path, metavar="DIR", help="save each frame here with its defects marked")


def main(options: Namespace) -> int:
    inspector = Inspector(load_recipe(options.recipe))
    status = 0
    overlays: set[str] = set()
    for path in track(_images(options.paths, options.overlays), "Inspecting"):
        frame, verdict = judge_file(inspector, path)
        print(_as_json(path, verdict) if options.json else _as_text(path, verdict), flush=True)
        if options.overlays and frame is not None:
            write_image(options.overlays / _overlay_name(path, overlays), draw_verdict(frame, verdict))
        is_error = verdict.reason in (Reason.UNREADABLE, Reason.WRONG_SIZE)
        status = max(status, 2 if is_error else int(not verdict.passed))
    return status


def _images(paths: list[Path], overlays: Path | None) -> list[Path]:
    images = []
    for path in paths:
        found = list_images(path, deep=True) if path.is_dir() else [path]
        if overlays and path.is_dir():
            found = [image for image in found if not image.name.endswith(".marked.png")]
        if not found:
            raise PickglassError(f"{path} holds no images; give a folder of PNG, JPEG, BMP, TIFF or WebP files")
        images += found
    return images


def judge_file(inspector: Inspector, path: Path) -> tuple[Array | None, Verdict]:
    try:
        frame = read_frame(path)
    except PickglassError as error:
        report(error)
        return None, Verdict.unjudged(Reason.UNREADABLE)
    verdict = inspector.inspect(frame)
    if verdict.reason is Reason.WRONG_SIZE:
        width, height = inspector.manifest.view.size
        report(
            PickglassError(
                f"{path} is {frame.shape[1]}x{frame.shape[0]}, but the recipe was taught on {width}x{height}; "
                "use frames of that size or teach again"
            )
        )
    return frame, verdict


def _overlay_name(path: Path, taken: set[str]) -> str:
    """Never an input's own name, and never the same twice, whichever folders the images came from."""
    name, copy = f"{path.stem}.marked.png", 1
    while name in taken:
        copy += 1
        name = f"{path.stem}-{copy}.marked.png"
    taken.add(name)
    return name


def _as_json(path: Path, verdict: Verdict) -> str:
    return json.dumps({"path": str(path), "verdict": "pass" if verdict.passed else "reject", **asdict(verdict)})


def _as_text(path: Path, verdict: Verdict) -> str:
    if verdict.passed:
        return f"pass    {verdict.score:6.2f}  {path}"
    if verdict.reason is not Reason.DEFECT:
        return f"REJECT       -  {path}  ({verdict.reason})"
    worst = verdict.defects[0]
    return (
        f"REJECT  {verdict.score:6.2f}  {path}  ({worst.kind or 'defect'} at {worst.x},{worst.y}, by {worst.detector})"
    )
