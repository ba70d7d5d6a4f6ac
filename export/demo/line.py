"""The simulated line: its measures, its unit.toml, and a run of the real unit on it."""

from pathlib import Path

from msgspec.structs import replace

from edge.config.reader import load_config
from edge.config.schema import Config
from edge.files import write_whole

SIZE = (640, 480)
FPS = 20
MM_PER_PIXEL = 0.1
STEP_PX = 360
SPEED_MM_S = STEP_PX * MM_PER_PIXEL * FPS
GATE_MM = 400
RECIPE = "cloth.recipe"

_SETTINGS = f"""\
# A simulated line: generated cloth in place of a camera, and mock pins in place of a Pi's.
name = "demo"
recipe = "{RECIPE}"
budget_ms = 100

[camera]
kind = "simulated"
fps = {FPS}

[camera.scene]
seed = {{seed}}
step_px = {STEP_PX}
flaw_every_px = {5 * FPS * STEP_PX}  # one in five seconds

[line]
kind = "web"
speed_mm_s = {SPEED_MM_S:g}  # step_px x fps x the recipe's {MM_PER_PIXEL} mm per pixel

[pins]
driver = "mock"

[[gate]]
pin = 17
delay_mm = {GATE_MM}

[records]
quota_mb = 200

[panel]
"""


def write_settings(path: Path, seed: int) -> None:
    write_whole(path, _SETTINGS.format(seed=seed).encode())


def one_roll(path: Path, frames: int) -> Config:
    """Those settings for a short roll thick with flaws, with the pins traced, and no panel to clash over a port."""
    config = load_config(path)
    scene = {**config.camera.scene, "frames": frames, "flaw_every_px": 10 * STEP_PX}
    camera = replace(config.camera, size=SIZE, scene=scene)
    return replace(
        config, camera=camera, pins=replace(config.pins, trace=path.absolute().parent / "pins.csv"), panel=None
    )
