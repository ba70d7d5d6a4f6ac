"""Teaching one product: capture good frames, then teach on the unit or take the frames to a workstation."""

import re
import shlex
import tempfile
import time
import zipfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response

from edge.config.reader import demands
from edge.errors import PickglassError
from edge.panel.capture import MAX_FRAMES
from edge.panel.catalogue import Product, manifest_of
from edge.panel.drawings import teach_options
from edge.panel.pictures import still, thumbnail
from edge.panel.rendering import link
from edge.panel.web import Visit, download, file_name, get, jpeg_response, post

_OLD_RECIPE = "current.recipe"
_DRAWN_ON = ".drawn-on.png"  # hidden, so that teaching does not take it for one of its frames
_MODEL = Path("/proc/device-tree/model")


def can_teach() -> bool:
    return all(find_spec(package) for package in ("onnx", "sklearn"))


def page(visit: Visit) -> Response:
    panel, product = visit.panel, visit.product
    running, capture = panel.unit.status().recipe, panel.capturer.latest
    marked = [place.partition("/")[0] for place in panel.marks.teaching_set(product.name)]
    manifest = manifest_of(product.base)
    return visit.page(
        "teach.html",
        product=product,
        captured=product.captured(),
        marked=marked,
        is_running=running and running.name == product.name,
        capture=capture if capture and capture.product.name == product.name else None,
        can_teach=can_teach(),
        is_teaching=bool(panel.teacher.running(product.name)),
        sensitivity=product.draft.sensitivity or getattr(manifest, "sensitivity", 1),
        is_for_parts=manifest and "registration" in manifest.models,
    )


def start_capture(visit: Visit) -> Response:
    count = round(visit.number("count", 1, MAX_FRAMES))
    visit.panel.capturer.start(
        visit.panel.catalogue.change(visit.product.name), count, passed_only=bool(visit.text("passed_only"))
    )
    return visit.done()


def stop_capture(visit: Visit) -> Response:
    if capture := visit.panel.capturer.running_for(visit.product):
        capture.over.set()
    return visit.done()


def frame(visit: Visit) -> Response:
    path = _captured(visit)
    return jpeg_response(still(path) if visit.text("whole") else thumbnail(path))


def remove_frame(visit: Visit) -> Response:
    _captured(visit).unlink(missing_ok=True)
    return visit.done()


def clear(visit: Visit) -> Response:
    product = visit.product
    if [path.name for path in product.captured()[-1:]] != [visit.text("newest")]:
        raise PickglassError("the captured frames have changed since this page showed them", "look again")
    product.clear_captured()
    return visit.done(f"Removed the captured frames of {product.name}.")


def teach(visit: Visit) -> Response:
    if not can_teach():
        raise PickglassError("this unit lacks the export extra", "download the frames and teach on a workstation")
    panel = visit.panel
    # Review shows the judgement, and asks before it lets a blind recipe through.
    extra = ["--allow-blind", *(["--keep-all"] if visit.text("keep_all") else []), *_material(visit)]
    with panel.catalogue.lock:
        product = visit.product
        if product.draft.origin == "uploaded":
            visit.ask(
                [f"The draft of {product.name} holds a recipe that was uploaded."], "Teach a new one in its place?"
            )
        panel.teacher.start(product, _files(visit, product), lambda folder: _command(visit, product, folder) + extra)
    return visit.done(f"Began teaching {product.name}.", link("/review", product=product.name))


def download_set(visit: Visit) -> Response:
    product = visit.product
    files = _files(visit, product)
    words = ["pickglass", *_command(visit, product, Path()), *_material(visit)]
    words += ["-o", file_name(f"{product.name}.recipe")]
    visit.panel.catalogue.change(product.name, taught_at=time.time())
    return download(
        _zipped(files, shlex.join(words), visit.panel.config.data), f"{product.name}.zip", "application/zip"
    )


def _command(visit: Visit, product: Product, folder: Path) -> list[str]:
    """For the files once they lie in `folder`."""
    like = ["--like", str(folder / _OLD_RECIPE)] if product.base else []
    drawing = teach_options(product, str(folder / _DRAWN_ON))
    return ["teach", str(folder), *like, *drawing, *_options(visit)]


def _material(visit: Visit) -> list[str]:
    if (material := visit.text("material")) not in ("", "continuous", "pieces"):
        raise PickglassError("the material is either continuous or in pieces", "choose one from the list")
    return ["--material", material] if material else []


def _options(visit: Visit) -> list[str]:
    """What this unit must keep up with."""
    model = _MODEL.read_text() if _MODEL.exists() else ""
    board = ["--board", "pi4"] if re.search(r"(Pi|Module) 4", model) else []
    config = visit.panel.config
    line = zip(("--fps", "--budget-ms", "--workers"), (*demands(config), config.workers), strict=True)
    return [*(word for flag, value in line if value for word in (flag, f"{value:g}")), *board]


def _zipped(files: dict[str, Path], command: str, scratch: Path) -> Iterator[bytes]:
    with tempfile.TemporaryFile(dir=scratch) as file:  # a board's /tmp is memory
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr("teach.txt", f"{command}\n")
            for place, path in files.items():
                archive.write(path, place)
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")


def _files(visit: Visit, product: Product) -> dict[str, Path]:
    frames = visit.panel.catalogue.teaching_set(product)
    if not frames:
        raise PickglassError(f"there are no frames of {product.name}", "capture some first")
    others = {_OLD_RECIPE: product.base, _DRAWN_ON: product.picture}
    return frames | {place: path for place, path in others.items() if path}


def _captured(visit: Visit) -> Path:
    path = visit.product.good / f"frame-{visit.whole('frame')}.png"
    if not path.exists():
        raise HTTPException(404, "that frame has been removed")
    return path


ROUTES = [
    get("/teach", page, engineer=True),
    get("/teach/frame.jpg", frame, engineer=True),
    get("/teach/frames.zip", download_set, engineer=True),
    post("/teach/capture", start_capture),
    post("/teach/stop", stop_capture),
    post("/teach/remove", remove_frame),
    post("/teach/clear", clear),
    post("/teach/start", teach),
]
