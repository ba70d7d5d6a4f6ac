"""Write a recipe's graphs as plain .onnx files, and describe their inputs and outputs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import onnx

from edge.errors import PickglassError
from edge.files import write_whole
from edge.recipe.archive import load_recipe

GUIDE = "graphs.txt"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE", help="the recipe")
    parser.add_argument("--onnx", type=Path, required=True, metavar="DIR", help=f"where the graphs and {GUIDE} go")


def main(options: Namespace) -> int:
    recipe = load_recipe(options.recipe)
    # Flat names keep whatever a recipe calls its members inside the folder.
    graphs = {name.replace("/", "-").replace("\\", "-"): data for name, data in recipe.files.items()}
    graphs = {name: data for name, data in sorted(graphs.items()) if name.endswith(".onnx")}
    if not graphs:
        raise PickglassError(f"recipe {options.recipe} holds no ONNX graph", "teach it with another --detector")
    try:
        sections = [_describe(name, onnx.load_from_string(data).graph) for name, data in graphs.items()]
    except Exception as error:  # protobuf, which reads the graphs, has errors of its own
        raise PickglassError(f"recipe {options.recipe} holds a damaged graph", "teach it again") from error
    limits = [
        f"{limit.detector}: a good frame peaks near {limit.typical:.4g}, "
        f"and a frame is rejected above {limit.raw(1 / recipe.manifest.sensitivity):.4g}"
        for limit in recipe.manifest.detectors
    ]
    guide = "\n\n".join([f"Recipe {recipe.digest}, revision {recipe.manifest.revision}", *sections, "\n".join(limits)])
    for name, data in {**graphs, GUIDE: f"{guide}\n".encode()}.items():
        write_whole(options.onnx / name, data)
    print(f"{guide}\n\nWrote {len(graphs)} graph{'s' * (len(graphs) > 1)} and {GUIDE} to {options.onnx}")
    return 0


def _describe(name: str, graph: onnx.GraphProto) -> str:
    weights = {tensor.name for tensor in graph.initializer}
    ports = [f"  input  {_port(port)}" for port in graph.input if port.name not in weights]
    ports += [f"  output {_port(port)}" for port in graph.output]
    return "\n".join([f"{name}: {graph.doc_string}", *ports])


def _port(port: onnx.ValueInfoProto) -> str:
    tensor = port.type.tensor_type
    if not tensor.elem_type:  # such as a classifier's list of dictionaries
        return f"{port.name}: {port.doc_string}".rstrip(": ")
    shape = ", ".join(side.dim_param or str(side.dim_value or "any") for side in tensor.shape.dim)
    shape = shape if tensor.HasField("shape") else "shape not stated"
    return f"{port.name}, {onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)} [{shape}]: {port.doc_string}".rstrip(
        ": "
    )
