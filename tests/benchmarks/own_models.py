"""Teaching with a model from elsewhere, and a frame of its recipe: on ten times the pixels and the frames."""

import tempfile
import time
from pathlib import Path

from edge.inspection.inspector import Inspector
from export import api
from tests.own_models import KINDS
from tests.weaving import good_frames, write_frames

MODELS = ("ffn.npz", "map.onnx", "anomalib.onnx")
SETS = ((20, (320, 240)), (20, (1024, 750)), (200, (320, 240)))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        folders = [write_frames(work / f"{count}-{size[0]}", count, size=size) for count, size in SETS]
        for name in MODELS:
            model, figures = api.model(KINDS[name](work / name)), []
            for (_, size), folder in zip(SETS, folders, strict=True):
                started, frames = time.process_time(), good_frames(5, size)
                recipe = api.write_recipe(folder, work / "recipe", model, options=api.Options(allow_blind=True))
                taught, inspector = time.process_time(), Inspector(recipe)
                begun = time.process_time()
                for frame in frames:
                    inspector.inspect(frame)
                figures.append((taught - started, (time.process_time() - begun) / len(frames) * 1e3))
            (teach, frame), (more_teach, more_frame), (longer_teach, _) = figures
            print(
                f"{name}: teaching {teach:.1f} s, then {more_teach / teach:.1f} times that for the pixels "
                f"and {longer_teach / teach:.1f} for the frames; "
                f"a frame {frame:.1f} ms, then {more_frame / frame:.1f} times that",
                flush=True,
            )


if __name__ == "__main__":
    main()
