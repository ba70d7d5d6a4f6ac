"""Teaching one product: capture good frames, then teach on the unit or take the frames to a workstation."""

import re
import shlex
import tempfile
import zipfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from edge.config.reader import demands
from edge.errors import PickglassError
from edge.panel.capture import MAX_FRAMES
from edge.panel.catalogue import Product
from edge.panel.pictures import still, thumbnail
from edge.panel.rendering import link, render_part
from edge.panel.web import Visit, download, get, jpeg_response, post

_OLD_RECIPE = "current.recipe"
_MODEL = Path("/proc/device-tree/model")


def can_teach() -> bool:
    return all(find_spec(package) for package in ("onnx", "sklearn"))


def page(visit: Visit) -> Response:
    panel, product = visit.panel, _product(visit)
    running, capture = panel.unit.status().recipe, panel.capturer.latest
    marked = [place.partition("/")[0] for place in panel.marks.teaching_set(product.name)]
    return visit.page(
        "teach.html",
        product=product,
        captured=product.captured(),
        marked=marked,
        is_running=running and running.name == product.name,
        capture=capture if capture and capture.product.name == product.name else None,
        can_teach=can_teach(),
    )


def start_capture(visit: Visit) -> Response:
    count = round(visit.number("count", 1, MAX_FRAMES))
    visit.panel.capturer.start(_product(visit), count, passed_only=bool(visit.text("passed_only")))
    return visit.done()


def poll(visit: Visit) -> Response:
    if capture := visit.panel.capturer.running:
        return JSONResponse({"parts": {"capture": render_part("parts.html", "capturing", capture)}})
    return JSONResponse({"go": link("/teach", product=visit.text("product"))})


def stop_capture(visit: Visit) -> Response:
    if capture := visit.panel.capturer.running:
        capture.over.set()
    return visit.done()


def frame(visit: Visit) -> Response:
    path = _captured(visit)
    return jpeg_response(still(path, None) if visit.text("whole") else thumbnail(path))


def remove_frame(visit: Visit) -> Response:
    _captured(visit).unlink(missing_ok=True)
    return visit.done()


def clear(visit: Visit) -> Response:
    product = _product(visit)
    product.clear_captured()
    return visit.done(f"Removed the captured frames of {product.name}.")


def teach(visit: Visit) -> Response:
    if not can_teach():
        raise PickglassError("this unit lacks the export extra", "download the frames and teach on a workstation")
    product = _product(visit)
    like = ["--like", str(visit.panel.store.path(product.stored))] if product.stored else []
    keep = ["--keep-all"] if visit.text("keep_all") else []
    # Review shows the judgement, and asks before it lets a blind recipe through.
    options = [*like, *keep, "--allow-blind", *_options(visit, product)]
    visit.panel.drafts.teach(product.name, _frames(visit, product), options)
    return visit.done(go="/review")


def download_set(visit: Visit) -> Response:
    product = _product(visit)
    files, words = _frames(visit, product), ["pickglass", "teach", ".", "-o", "new.recipe", *_options(visit, product)]
    if product.stored:
        files[_OLD_RECIPE] = visit.panel.store.path(product.stored)
        words += ["--like", _OLD_RECIPE]
    return download(
        _zipped(files, shlex.join(words), visit.panel.config.data), f"{product.name}.zip", "application/zip"
    )


def _options(visit: Visit, product: Product) -> list[str]:
    """What Set-up asked for, and what this unit must keep up with."""
    model = _MODEL.read_text() if _MODEL.exists() else ""
    board = ["--board", "pi4"] if re.search(r"(Pi|Module) 4", model) else []
    line = zip(("--fps", "--budget-ms"), demands(visit.panel.config), strict=True)
    return [*product.teach_options(), *(word for flag, value in line if value for word in (flag, f"{value:g}")), *board]


def _zipped(files: dict[str, Path], command: str, scratch: Path) -> Iterator[bytes]:
    with tempfile.TemporaryFile(dir=scratch) as file:  # a board's /tmp is memory
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr("teach.txt", f"{command}\n")
            for place, path in files.items():
                archive.write(path, place)
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")


def _product(visit: Visit) -> Product:
    return visit.panel.catalogue.product(visit.text("product"))


def _frames(visit: Visit, product: Product) -> dict[str, Path]:
    frames = visit.panel.catalogue.teaching_set(product)
    if not frames:
        raise PickglassError(f"there are no frames of {product.name}", "capture some first")
    return frames


def _captured(visit: Visit) -> Path:
    path = _product(visit).good / f"frame-{visit.whole('frame')}.png"
    if not path.exists():
        raise HTTPException(404, "that frame has been removed")
    return path


ROUTES = [
    get("/teach", page, engineer=True),
    get("/teach/poll", poll, engineer=True),
    get("/teach/frame.jpg", frame, engineer=True),
    get("/teach/frames.zip", download_set, engineer=True),
    post("/teach/capture", start_capture),
    post("/teach/stop", stop_capture),
    post("/teach/remove", remove_frame),
    post("/teach/clear", clear),
    post("/teach/start", teach),
]
