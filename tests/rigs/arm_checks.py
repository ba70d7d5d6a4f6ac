"""The same recipes and frames, on this machine and on emulated boards. Run by tests/rigs/arm."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from edge.images import write_image
from edge.inspection.detectors import NAMES as EVERY_NAME
from export.card import wheels
from export.teaching.teach import Options, teach
from tests.parts import ribbed_part
from tests.surfaces import flawed_strip, strip
from tests.weaving import flawed_frames, good_frames

NAMES = [name for name in EVERY_NAME if name != "own"]  # which teaching cannot train
# Shares of the limit, or of the score where that is higher. The pictures of frangi and the networks are resampled, and
# the OpenCV 4 that Bookworm's numpy needs does that in steps of 1/32 pixel. dinov2 rounds to 8 bits at each step, which
# magnifies the last bit of a sum.
TOLERANCE = {name: 0.05 if name.startswith(("frangi", "mobilenet")) else 0.001 for name in NAMES} | {"dinov2": 0.1}
SYSTEMS = {
    "BOOKWORM": wheels.Target("aarch64", "3.11", 36, "1.24.2"),
    "TRIXIE": wheels.Target("aarch64", "3.13", 41, "2.2.4"),
}
INSPECT_ALL = """
import sys
from edge.cli import main
for folder in sys.argv[1:]:
    main(["inspect", f"{folder}/recipe", f"{folder}/test", "--json"])
"""


def pictures(name):
    """Frames to teach on, then good and faulty ones to judge, of a material that suits the detector."""
    if name == "frangi":
        random = np.random.default_rng(0)
        parts = [ribbed_part(random, scratch=scratch)[0] for scratch in [0] * 28 + [0.3, -0.3, 0.2, -0.2]]
        return parts[:24], parts[24:]
    if name in ("rbf", "fmmis", "shading"):
        flawed = [flawed_strip(seed, kind)[0] for seed, kind in enumerate(("inclusion", "patch", "scratch", "blister"))]
        return [strip(seed) for seed in range(24)], [*(strip(seed) for seed in range(24, 28)), *flawed]
    good = good_frames(28)
    judged = [*good[24:], *(frame for kind in ("hole", "mispick") for frame, _ in flawed_frames(kind, 2))]
    if name.startswith(("dinov2", "mobilenet")):  # an emulated core takes up to half a minute over each frame
        return good[:16], judged[3:5]
    return good[:24], judged


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("detectors")
    for name in NAMES:
        for part, frames in zip(("good", "test"), pictures(name), strict=True):
            for number, frame in enumerate(frames):
                write_image(root / name / part / f"{number:02}.png", frame)
        teach(root / name / "good", Options([name], allow_blind=True)).save(root / name / "recipe")
    return [root / name for name in NAMES]


@pytest.fixture(scope="module")
def here(folders):
    return verdicts([sys.executable], folders, os.environ)


@pytest.fixture(scope="module", params=SYSTEMS)
def board(request, tmp_path_factory):
    """The root, its Python, and the environment of an install that takes numpy from the OS."""
    root, target = Path(os.environ[f"PICKGLASS_{request.param}"]), SYSTEMS[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    for wheel in wheels.gather(target, folder):
        print(wheel.name)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder / "site")
    assert list(root.glob(f"usr/lib/python3/dist-packages/numpy-{target.numpy}*"))
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    libraries = ":".join(f"{root}/usr/lib/aarch64-linux-gnu/{name}" for name in ("", "blas", "lapack"))
    environment = {"PYTHONPATH": f"{folder}/site:{root}/usr/lib/python3/dist-packages", "LD_LIBRARY_PATH": libraries}
    return root, root / f"usr/bin/python{target.python}", environment


def verdicts(python, folders, environment):
    command = [*python, "-P", "-c", INSPECT_ALL, *folders]
    lines = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return {verdict["path"]: verdict for verdict in map(json.loads, lines)}


def test_each_detector_passes_some_frames_and_rejects_others(here, folders):
    for folder in folders:
        assert {v["reason"] for path, v in here.items() if Path(path).is_relative_to(folder)} == {None, "defect"}, (
            folder
        )


@pytest.mark.parametrize("cpu", ["cortex-a72", "cortex-a76"])
def test_a_board_gives_the_same_verdicts(board, cpu, folders, here):
    root, python, environment = board
    there = verdicts([os.environ["PICKGLASS_QEMU"], "-cpu", cpu, "-L", root, python], folders, environment)
    assert {path: v["reason"] for path, v in there.items()} == {path: v["reason"] for path, v in here.items()}
    gaps = dict.fromkeys(NAMES, 0.0)
    for path, verdict in here.items():
        name = Path(path).parents[1].name
        gaps[name] = max(gaps[name], abs(there[path]["score"] - verdict["score"]) / max(verdict["score"], 1))
    print(f"\n{len(here)} frames; largest gap in score:", ", ".join(f"{name} {gap:.1e}" for name, gap in gaps.items()))
    assert {name: gap for name, gap in gaps.items() if gap > TOLERANCE[name]} == {}


def test_every_board_module_imports(board):
    root, python, environment = board
    code = (
        "import edge, importlib, pkgutil\n"
        "for module in pkgutil.walk_packages(edge.__path__, 'edge.'):\n"
        "    module.name.endswith('__main__') or importlib.import_module(module.name)"
    )
    command = [os.environ["PICKGLASS_QEMU"], "-cpu", "cortex-a72", "-L", root, python, "-P", "-c", code]
    assert subprocess.run(command, env=environment).returncode == 0
