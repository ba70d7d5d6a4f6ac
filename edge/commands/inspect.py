"""Judge images and videos with a recipe. Exits 0 if all pass, 1 if any is rejected, 2 on an error."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from edge.cli import quiet_decoders, report
from edge.errors import PickglassError
from edge.files import check_writable, printable
from edge.images import Array, write_image
from edge.inspection.inspector import Inspector
from edge.inspection.overlay import draw_verdict
from edge.inspection.verdict import Reason, Verdict
from edge.progress import CORES
from edge.recipe.archive import load_recipe
from edge.sources import list_sources, read_all
from edge.videos import locate

FILE_FAULTS = (Reason.UNREADABLE, Reason.WRONG_SIZE)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE", help="the recipe")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="images, videos, or folders of those")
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
    for path, frame, verdict in _judged(inspector, paths, "Inspecting"):
        print(_as_json(path, verdict) if options.json else printable(_as_text(path, verdict)), flush=True)
        if options.overlays and frame is not None:
            write_image(options.overlays / _overlay_name(path, overlays), draw_verdict(frame, verdict))
        status = max(status, 2 if verdict.reason in FILE_FAULTS else int(not verdict.passed))
    return status


def _images(paths: list[Path], overlays: Path | None) -> list[Path]:
    images = []
    for path in paths:
        found = list_sources(path)
        if overlays and path.is_dir():
            found = [image for image in found if not image.name.endswith(".marked.png")]
        if not found:
            raise PickglassError(f"{path} holds no images or videos", "give a folder of files such as PNG, JPEG or MP4")
        images += found
    return images


def judge_files(inspector: Inspector, paths: Sequence[Path], doing: str) -> Iterator[tuple[Array | None, Verdict]]:
    """Each file's frame and verdict. One that cannot be used is reported, and the batch goes on."""
    return ((frame, verdict) for _, frame, verdict in _judged(inspector, paths, doing))


def _judged(inspector: Inspector, paths: Sequence[Path], doing: str) -> Iterator[tuple[Path, Array | None, Verdict]]:
    reported = None
    for path, frame in read_all(paths, inspector.manifest.view.bits, doing):
        if isinstance(frame, PickglassError):
            report(frame)
            yield path, None, Verdict.unjudged(Reason.UNREADABLE)
            continue
        verdict = judge(inspector, frame)
        if verdict.reason is Reason.WRONG_SIZE and reported != (file := locate(path)[0]):  # once for a whole video
            reported, (width, height) = file, inspector.manifest.view.size
            sizes = f"is {frame.shape[1]}x{frame.shape[0]}, but the recipe was taught on {width}x{height}"
            report(PickglassError(f"{file} {sizes}", "use frames of that size or teach again"))
        yield path, frame, verdict


def judge(inspector: Inspector, frame: Array) -> Verdict:
    """A recipe's graphs and settings may each load well, and only fail once they are run together."""
    try:
        return inspector.inspect(frame)
    except MemoryError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower base
        cause = " ".join(str(error).split())
        raise PickglassError(f"the recipe's models will not run ({cause})", "teach it again") from error


def _overlay_name(path: Path, taken: set[str]) -> str:
    """Never an input's own name, and never the same twice, whichever folders the images came from."""
    file, number = locate(path)
    stem = file.stem if number is None else f"{file.stem}-{number:06}"
    name, copy = f"{stem}.marked.png", 1
    while name in taken:
        copy += 1
        name = f"{stem}-{copy}.marked.png"
    taken.add(name)
    return name


def _as_json(path: Path, verdict: Verdict) -> str:
    fields = {key: value for key, value in asdict(verdict).items() if key in ("reason", "score", "ms", "defects")}
    file, number = locate(path)
    place = {"path": str(file)} | ({} if number is None else {"frame": number})
    return json.dumps({**place, "verdict": "pass" if verdict.passed else "reject", **fields})


def _as_text(path: Path, verdict: Verdict) -> str:
    if verdict.passed:
        return f"pass    {verdict.score:6.2f}  {path}"
    if not verdict.defects:
        return f"REJECT       -  {path}  ({verdict.reason})"
    worst = verdict.defects[0]
    return (
        f"REJECT  {verdict.score:6.2f}  {path}  ({worst.kind or 'defect'} at {worst.x},{worst.y}, by {worst.detector})"
    )
