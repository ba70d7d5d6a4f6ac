"""Draws the manual's pictures again, from a folder that `pickglass demo` made. `make pictures` runs both."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Page, sync_playwright

from edge.cameras.flaws import KINDS
from edge.images import Array
from export.demo import line

HERE = Path(__file__).parent
PICKGLASS = (sys.executable, "-m", "edge")
SLOWER = 5  # than the demo's line, so that no frame is late beside a browser


def save(name: str, picture: Array) -> None:
    cv2.imwrite(str(HERE / name), picture, [cv2.IMWRITE_JPEG_QUALITY, 78, cv2.IMWRITE_JPEG_OPTIMIZE, 1])


def screenshot(page: Page) -> Array:
    return cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR)


def overlays(demo: Path, scratch: Path) -> None:
    frames = [demo / "test-frames" / kind / "001.png" for kind in ("good", *KINDS)]
    subprocess.run([*PICKGLASS, "inspect", demo / line.RECIPE, *frames, "--overlays", scratch / "marked"])
    names = ["001.marked.png", *(f"001-{copy}.marked.png" for copy in range(2, len(frames) + 1))]
    marked = [cv2.imread(str(scratch / "marked" / name)) for name in names]
    cells = [cv2.copyMakeBorder(each, 4, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255, 255, 255)) for each in marked]
    sheet = np.vstack([np.hstack(cells[:2]), np.hstack(cells[2:])])
    save("overlays.jpg", cv2.resize(sheet, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA))


def report(page: Page, demo: Path, scratch: Path) -> None:
    recipe = scratch / "my.recipe"
    subprocess.run([*PICKGLASS, "teach", "frames/good", "-o", recipe, "--mm-per-pixel", "0.1"], cwd=demo, check=True)
    options = ["--min-caught", "90", "--max-false-rejects", "5", "--report", scratch / "report.html"]
    subprocess.run([*PICKGLASS, "evaluate", recipe, "test-frames", *options], cwd=demo, check=True)
    page.set_content((scratch / "report.html").read_text().replace(str(demo), demo.name))
    save("report.jpg", screenshot(page)[:645])


def wait_for_port(port: int) -> None:
    for _ in range(120):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(1)


def panel(page: Page, demo: Path, scratch: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = (demo / "unit.toml").read_text() + f"port = {port}\n"
    for old, new in {
        f"fps = {line.FPS}": f"fps = {line.FPS / SLOWER}",
        f"speed_mm_s = {line.SPEED_MM_S:g}": f"speed_mm_s = {line.SPEED_MM_S / SLOWER}",
        "budget_ms = 100": "budget_ms = 2000",
        f"flaw_every_px = {5 * line.FPS * line.STEP_PX}": f"flaw_every_px = {30 * line.STEP_PX}",
    }.items():
        settings = settings.replace(old, new)
    (scratch / "unit.toml").write_text(settings)
    shutil.copy(demo / line.RECIPE, scratch)
    with subprocess.Popen([*PICKGLASS, "run", "--config", scratch / "unit.toml"]) as unit:
        try:
            time.sleep(40)  # until the score trend has filled
            wait_for_port(port)
            page.goto(f"http://127.0.0.1:{port}", timeout=120_000)
            page.wait_for_timeout(3000)  # for the pictures
            page.get_by_text("Nothing is over the limit").wait_for(timeout=120_000)
            save("panel.jpg", screenshot(page))
        finally:
            unit.terminate()


def main(demo: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1000, "height": 885})
        overlays(demo, Path(folder))
        report(page, demo, Path(folder))
        panel(page, demo, Path(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
