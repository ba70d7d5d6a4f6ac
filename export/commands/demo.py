"""Teach, export and run a simulated weaving line. Needs no hardware, data or network."""

import contextlib
import io
import itertools
import shlex
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from edge.cameras.flaws import KINDS
from edge.cameras.simulated import SimulatedCamera
from edge.config.schema import PanelConfig
from edge.errors import PickglassError
from edge.images import write_image
from edge.runtime.unit import RunResult, run_unit
from export.commands import export
from export.demo import line
from export.demo.samples import write_frames
from export.demo.tally import Scorecard, contact_sheet, gate_was_on, tally
from export.teaching.teach import Options, teach

FOLDER = "pickglass-demo"
_GOOD_FRAMES, _GOOD_TEST_FRAMES, _EXAMPLES = 100, 40, 4


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--seconds", type=int, default=12, metavar="N", help="how long the line runs (default 12)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="another roll, with other defects (default 1)")


def main(options: Namespace) -> int:
    if not (1 <= options.seconds <= 600 and 1 <= options.seed < 2**32):
        raise PickglassError("--seconds must be 1 to 600, and --seed 1 to 4294967295", "correct it")
    folder = _new_folder()
    frames, recipe, graphs, settings = (folder / name for name in ("frames", line.RECIPE, "onnx", "unit.toml"))

    _say(f"1. Making {_GOOD_FRAMES} good frames and {_EXAMPLES} examples of each kind of defect in {frames}")
    write_frames(frames, _GOOD_FRAMES, KINDS, _EXAMPLES, line.SIZE, seed=0)
    # Other cloth, for the user to try `inspect` and `evaluate` on.
    write_frames(folder / "test-frames", _GOOD_TEST_FRAMES, KINDS, _EXAMPLES, line.SIZE, seed=1)

    _say(f"2. Teaching {recipe}")
    teach(frames, Options(mm_per_pixel=line.MM_PER_PIXEL)).save(recipe)

    _say(f"3. Exporting its ONNX graphs to {graphs}")
    with contextlib.redirect_stdout(io.StringIO()):
        export.main(Namespace(recipe=recipe, onnx=graphs))

    _say(f"4. Running another roll for {options.seconds} s at {line.SPEED_MM_S * 0.06:.0f} m/min, on mock pins")
    line.write_settings(settings, options.seed)
    config = line.one_roll(settings, options.seconds * line.FPS)
    result = run_unit(config)

    camera = SimulatedCamera(config.camera)
    counts = tally(camera, result.outcomes)
    write_image(folder / "defects.png", contact_sheet(camera, counts.planted))
    _say("")
    for label, text in {**_figures(counts, result), "Picture": str(folder / "defects.png")}.items():
        _say(f"   {label:<18}{text}")
    _say(f"\nTo watch this line in the operator's panel, run this and open http://localhost:{PanelConfig().port}\n")
    _say(f"   {_command()} run --config {settings}")
    return 0


def _figures(counts: Scorecard, result: RunResult) -> dict[str, str]:
    planted, latency = counts.planted, result.status.latency
    kinds = Counter(seen.box.kind for seen in planted)
    gated = sum(gate_was_on(result.trace, seen.at_gate) for seen in planted)
    return {
        "Planted": f"{len(planted)} defects ({_listed(kinds)})",
        "Caught": f"{sum(seen.caught for seen in planted)} of {len(planted)}",
        "Gate fired on": f"{gated} of {len(planted)}, as each passed it {line.GATE_MM} mm after the camera",
        "Falsely rejected": f"{counts.falsely_rejected} of {counts.good_frames} good frames",
        **({"Rejected unseen": _listed(counts.unjudged)} if counts.unjudged else {}),
        "Latency": f"median {latency.p50_ms:.1f} ms, p99 {latency.p99_ms:.1f} ms, "
        f"worst {latency.max_ms:.1f} ms of a {latency.budget_ms:g} ms budget",
    }


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in sorted(counts.items()))


def _new_folder() -> Path:
    """Never one that exists: it may hold the user's edits and records."""
    for number in itertools.count(1):
        folder = Path(FOLDER if number == 1 else f"{FOLDER}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        except OSError as error:
            raise PickglassError(f"cannot make {folder}: {error.strerror}", "run from a writable folder") from error
        break
    return folder


def _command() -> str:
    """As the user would have to type it: after `make demo`, pickglass is not on the PATH."""
    is_script = Path(sys.argv[0]).name == "pickglass"
    return shlex.quote(sys.argv[0]) if is_script and shutil.which("pickglass") != sys.argv[0] else "pickglass"


def _say(text: str) -> None:
    print(text, flush=True)
