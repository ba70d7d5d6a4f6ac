"""Save teaching frames from the unit's camera, with the settings that it was locked to. Stop the unit first."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from edge.cameras import Camera, Frame, open_camera
from edge.cameras.sampling import shots
from edge.cameras.settings_file import CAMERA_FILE, read_settings, write_settings
from edge.config.reader import load_config
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.images import is_near_size, list_images, read_frame, size_of, write_image
from edge.progress import track
from edge.recipe.manifest import CameraSettings
from edge.sources import read_each
from edge.videos import even_choice, frame_path, survey

MAX_COUNT = 100_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="such as frames/good; earlier frames are kept")
    parser.add_argument("--config", type=Path, metavar="FILE", help="unit.toml; without it, the Pi camera in grey")
    parser.add_argument("--count", type=int, default=40, metavar="N", help="frames to save (default 40)")
    parser.add_argument(
        "--every-ms", type=float, metavar="MS", help="with no trigger: save this often, even if nothing moves"
    )


def main(options: Namespace) -> int:
    if not (1 <= options.count <= MAX_COUNT and 0 <= (options.every_ms or 0) <= 3_600_000):
        raise PickglassError(f"--count must be 1 to {MAX_COUNT}, and --every-ms an hour at most", "correct it")
    config = load_config(options.config) if options.config else Config()
    folder = options.folder
    earlier = list_images(folder)
    size = size_of(read_frame(earlier[-1])) if earlier else None
    first = 1 + max((int(name[1]) for path in earlier if (name := re.match(r"frame-(\d+)", path.name))), default=0)
    saved, file = 0, _earlier_settings(folder)
    before = read_settings(file) if file else None
    lock = msgspec.structs.replace(before.as_recorded(), **_given(config.camera.lock)) if before else config.camera.lock
    with ExitStack() as stack:
        camera_config = msgspec.structs.replace(config.camera, lock=lock)
        camera = stack.enter_context(closing(open_camera(camera_config, triggered=config.camera_is_triggered)))
        frames = stack.enter_context(closing(_frames(camera, config, options)))
        if file and before:
            _check_same(camera.locked, before, file)
        if camera.locked and not (earlier and (folder / CAMERA_FILE).exists()):
            write_settings(folder / CAMERA_FILE, camera.locked)
        for number, frame in zip(track(range(first, first + options.count), "Capturing"), frames, strict=False):
            if frame.pixels is None:
                raise PickglassError(f"cannot read {frame.source or 'a frame'} from the camera", "check the source")
            if size and not is_near_size(size_of(frame.pixels), size):
                raise PickglassError(
                    f"{folder} holds {size[0]}x{size[1]} frames, but the camera's differ",
                    "set camera.size or capture into a new folder",
                )
            write_image(folder / f"frame-{number:05}.png", frame.pixels)
            saved += 1
    print(f"Saved {saved} of {options.count} frames in {folder}{_describe(camera.locked)}")
    return 0


def _frames(camera: Camera, config: Config, options: Namespace) -> Generator[Frame, None, None]:
    """Of a video that nothing paces, frames from all over it, key frames among them."""
    video = config.camera.path if config.camera.kind == "video" else None
    if not video or options.every_ms is not None or config.trigger.source in ("pin", "software"):
        yield from shots(camera, config, options.every_ms and options.every_ms / 1e3)
        return
    keys, fault = survey(video)
    if fault:
        raise fault
    chosen = [frame_path(video, number) for number in even_choice(range(len(keys)), keys, options.count)]
    yield from (Frame(pixels, 0.0) for pixels in read_each(chosen, None))


def _earlier_settings(folder: Path) -> Path | None:
    """Frames that will be taught together must share their settings: those of one folder, or of good/ and its kinds."""
    folder = folder.absolute()
    is_kind = folder.name == "good" or (folder.parent / "good").is_dir()
    files = [folder / CAMERA_FILE, *(sorted(folder.parent.glob(f"*/{CAMERA_FILE}")) if is_kind else ())]
    return next((file for file in files if file.exists() and list_images(file.parent)), None)


def _check_same(locked: CameraSettings | None, before: CameraSettings, file: Path) -> None:
    for name, value in _given(locked).items():
        if getattr(before.as_recorded(), name) not in (value, None):
            raise PickglassError(
                f"camera.lock.{name} is {value}, but {file} has {getattr(before, name)}",
                "capture into a new set of folders, or put the setting back",
            )
    print(f"Using the camera settings in {file}")


def _given(settings: CameraSettings | None) -> dict[str, object]:
    values = msgspec.structs.asdict(settings or CameraSettings())
    return {name: value for name, value in values.items() if value is not None}


def _describe(locked: CameraSettings | None) -> str:
    values = ", ".join(f"{name} = {value}" for name, value in _given(locked).items())
    return f", locked to {values}" if values else ""
