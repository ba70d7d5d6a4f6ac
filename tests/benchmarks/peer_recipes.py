"""Makes recipes of anomalib's exports, and holds their scores against the exports' raw ones.

usage: python -m tests.benchmarks.peer_recipes SET MODEL.onnx...    SET is in the MVTec layout.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from PIL import Image
from sklearn.metrics import roc_auc_score

from edge.images import list_images, read_frame
from edge.inspection.inspector import Inspector
from edge.recipe.archive import load_recipe
from export import api


def raw_scores(path, frames):
    """With no code of ours: Pillow resizes, and the score is what anomalib compares with its threshold."""
    model = onnx.load(path)
    makers = {name: node for node in model.graph.node for name in node.output}
    queue = ["pred_score"]
    while (node := makers.get(queue.pop(0))) is None or node.op_type != "Clip":
        queue += node.input if node else []
    while node.op_type != "Sub":
        node = makers[node.input[0]]
    model.graph.output.append(onnx.helper.make_tensor_value_info(node.input[0], onnx.TensorProto.FLOAT, None))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    port = session.get_inputs()[0]
    for frame in frames:
        planes = Image.open(frame).convert("RGB").split()
        pixels = np.stack([plane.convert("F").resize(port.shape[:1:-1], Image.BILINEAR) for plane in planes])
        yield session.run([node.input[0]], {port.name: pixels[None] / 255})[0].item()


def main(folder, *models):
    frames = list_images(folder / "test", deep=True)
    bad = np.array([frame.parent.name != "good" for frame in frames])
    for model in models:
        with tempfile.TemporaryDirectory() as work:
            started, file = time.process_time(), Path(work, "recipe")
            api.write_recipe(folder, file, api.model(model))
            taken, size, inspector = time.process_time() - started, file.stat().st_size, Inspector(load_recipe(file))
        scores = np.array([inspector.inspect(read_frame(frame)).score for frame in frames])
        print(*inspector.manifest.teaching, *inspector.manifest.judgement.lines[:2], sep="\n")
        raw = [*raw_scores(model, frames)]
        print(f"{model}: AUROC {roc_auc_score(bad, scores):.4f}, and {roc_auc_score(bad, raw):.4f} from raw scores")
        print(f"Rejects {sum(scores[~bad] > 1)} of {sum(~bad)} good and {sum(scores[bad] > 1)} of {sum(bad)} bad")
        print(f"{size >> 20} MB, taught in {taken:.0f} s of processor time\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
