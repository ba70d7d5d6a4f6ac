"""The first stages of MobileNetV3, written as ONNX straight from its weights."""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile

import numpy as np

from edge.images import Array
from export.onnx.builder import GraphBuilder

# What the weights do not say: each stage's stride, and whether it uses hard swish in place of ReLU.
Stages = Sequence[tuple[int, bool]]
SMALL = ((2, False), (2, False), (2, True), (1, True))
LARGE = ((1, False), (2, False), (2, False), (2, True), (1, True))


def add_mobilenet(graph: GraphBuilder, image: str, weights: Mapping[str, Array], stages: Stages) -> list[str]:
    """The output of each stage, of shape (1, channels, rows, columns). `image` is normalised RGB."""
    value, outputs = graph.op("HardSwish", _conv(graph, image, weights, "conv_stem", "bn1", 2)), []
    for stage, (stride, swish) in enumerate(stages):
        for block in takewhile(bool, (_within(weights, f"blocks.{stage}.{index}.") for index in count())):
            value, stride = _block(graph, value, block, stride, "HardSwish" if swish else "Relu"), 1
        outputs.append(value)
    return outputs


def _within(weights: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def _block(graph: GraphBuilder, source: str, weights: Mapping[str, Array], stride: int, activation: str) -> str:
    """Widen, filter each channel, weigh the channels, narrow. The network's first block does not widen."""
    widens, value = "conv_pwl.weight" in weights, source
    if widens:
        value = graph.op(activation, _conv(graph, value, weights, "conv_pw", "bn1"))
    value = graph.op(activation, _conv(graph, value, weights, "conv_dw", "bn2" if widens else "bn1", stride))
    if "se.conv_reduce.weight" in weights:
        mean = graph.op("GlobalAveragePool", value)
        few = graph.op("Conv", mean, weights["se.conv_reduce.weight"], weights["se.conv_reduce.bias"])
        gains = graph.op(
            "Conv", graph.op("Relu", few), weights["se.conv_expand.weight"], weights["se.conv_expand.bias"]
        )
        value = graph.op("Mul", value, graph.op("HardSigmoid", gains, alpha=1 / 6))
    last, norm = ("conv_pwl", "bn3") if widens else ("conv_pw", "bn2")
    value = _conv(graph, value, weights, last, norm)
    keeps_shape = stride == 1 and len(weights[f"{last}.weight"]) == weights["conv_pw.weight"].shape[1]
    return graph.op("Add", value, source) if keeps_shape else value


def _conv(graph: GraphBuilder, value: str, weights: Mapping[str, Array], name: str, norm: str, stride: int = 1) -> str:
    """A convolution with its batch normalisation folded in."""
    kernel = weights[f"{name}.weight"]
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
    bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    groups, pads = len(kernel) if name == "conv_dw" else 1, [kernel.shape[2] // 2] * 4
    return graph.op(
        "Conv",
        value,
        graph.halved(kernel * gain[:, None, None, None]),
        bias,
        group=groups,
        pads=pads,
        strides=[stride] * 2,
    )
