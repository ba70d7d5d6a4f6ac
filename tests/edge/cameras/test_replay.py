import cv2
import numpy as np
import pytest

from edge.cameras import EndOfInput, open_camera
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import write_image


@pytest.fixture
def folder(tmp_path):
    for level in (1, 2, 10):
        write_image(tmp_path / f"frame{level}.png", np.full((8, 8), level, np.uint8))
    return tmp_path


def test_a_folder_plays_in_counting_order_on_time_and_ends(folder, clock):
    (folder / "frame3.png").write_text("not a picture")
    (folder / "Thumbs.db").write_text("")
    camera = open_camera(CameraConfig("folder", path=folder, fps=10))
    clock.sleep(5)
    frames = [camera.read(1) for _ in range(4)]
    assert [frame.source for frame in frames] == ["frame1.png", "frame2.png", "frame3.png", "frame10.png"]
    assert [None if frame.pixels is None else frame.pixels[0, 0] for frame in frames] == [1, 2, None, 10]
    assert [frame.exposed_at for frame in frames] == pytest.approx([105, 105.1, 105.2, 105.3])
    with pytest.raises(EndOfInput):
        camera.read(1)


def test_neither_a_timeout_nor_a_stall_loses_or_crowds_files(folder, clock):
    camera = open_camera(CameraConfig("folder", path=folder, fps=10, loop=True))
    frames = [camera.read(1)]
    assert camera.read(0.03) is None
    clock.sleep(2)
    frames += [camera.read(1) for _ in range(3)]
    assert [frame.pixels[0, 0] for frame in frames] == [1, 2, 10, 1]
    assert [frame.exposed_at for frame in frames] == pytest.approx([100, 102.03, 102.13, 102.23])


def test_a_triggered_folder_answers_at_once(folder, clock):
    camera = open_camera(CameraConfig("folder", path=folder, fps=1), triggered=True)
    assert [camera.read(0).exposed_at for _ in range(3)] == [100] * 3


def test_a_video_plays_every_frame(tmp_path, clock):
    path = tmp_path / "bande é.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 48))
    for level in (40, 120, 200):
        writer.write(np.full((48, 64, 3), (level, 100, 50), np.uint8))
    writer.release()
    camera = open_camera(CameraConfig("video", path=path, loop=True))
    frames = [camera.read(1) for _ in range(4)]
    assert [frame.source for frame in frames] == ["0", "1", "2", "0"]
    assert [int(frame.pixels[9, 9, 0]) for frame in frames] == pytest.approx([40, 120, 200, 40], abs=6)


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [("folder", "gone", "does not exist"), ("folder", "", "holds no images"), ("video", "clip.mp4", "not a video")],
)
def test_nothing_to_play_is_refused_at_opening(tmp_path, kind, name, cause):
    if kind == "video":
        (tmp_path / name).write_text("not a video")
    with pytest.raises(PickglassError, match=cause):
        open_camera(CameraConfig(kind, path=tmp_path / name, loop=True))
