"""Levenberg-Marquardt for a network of one tanh layer and one tanh output.

scipy's version factors the whole Jacobian at every step; the normal equations make 20 starts take under a second.
"""

import numpy as np

from edge.images import Array
from export.onnx.networks import Layer

HIDDEN = 5
STARTS = 20
TRIAL_SAMPLES = 1500
TRIAL_STEPS = 15
FINAL_STEPS = 25
DECAY = 1e-4  # keeps the weights small, so that the output grows with a defect and does not jump


def best_start(inputs: Array, targets: Array) -> Array:
    """The weights of the best of STARTS short runs on the first samples. Targets are -1 and 1."""
    random = np.random.default_rng(0)
    starts = random.normal(0, inputs.shape[1] ** -0.5, (STARTS, HIDDEN * (inputs.shape[1] + 2) + 1))
    runs = [descend(start, inputs[:TRIAL_SAMPLES], targets[:TRIAL_SAMPLES], TRIAL_STEPS) for start in starts]
    return min(runs, key=lambda weights: _loss(weights, inputs, targets))


def descend(weights: Array, inputs: Array, targets: Array, steps: int = FINAL_STEPS) -> Array:
    loss, damping, identity = _loss(weights, inputs, targets), 0.01, np.eye(len(weights))
    for _ in range(steps):
        outputs, jacobian = _linearise(weights, inputs)
        curvature = jacobian.T @ jacobian / len(inputs)
        slope = jacobian.T @ (outputs - targets) / len(inputs) + DECAY * weights
        while True:
            trial = weights - np.linalg.solve(curvature + (DECAY + damping) * identity, slope)
            if (trial_loss := _loss(trial, inputs, targets)) < loss:
                weights, loss, damping = trial, trial_loss, damping / 4
                break
            damping *= 4
            if damping > 1e4:
                return weights
    return weights


def layers(weights: Array) -> tuple[Layer, Layer]:
    first = weights[: -HIDDEN - 1].reshape(HIDDEN, -1).astype(np.float32)
    second = weights[-HIDDEN - 1 :].astype(np.float32)
    return (first[:, :-1].T, first[:, -1]), (second[:-1, None], second[-1:])


def _forward(weights: Array, inputs: Array) -> tuple[Array, Array]:
    (first, first_bias), (second, second_bias) = layers(weights)
    hidden = np.tanh(inputs @ first + first_bias)
    return hidden, np.tanh(hidden @ second + second_bias).ravel()


def _loss(weights: Array, inputs: Array, targets: Array) -> float:
    return float(np.mean(np.square(_forward(weights, inputs)[1] - targets)) + DECAY * weights @ weights)


def _linearise(weights: Array, inputs: Array) -> tuple[Array, Array]:
    """The outputs, and their derivatives by each weight."""
    hidden, outputs = _forward(weights, inputs)
    ones = np.ones((len(inputs), 1), np.float32)
    by_output = 1 - np.square(outputs)[:, None]
    by_hidden = by_output * (1 - np.square(hidden)) * layers(weights)[1][0].T
    first = (by_hidden[:, :, None] * np.hstack([inputs, ones])[:, None]).reshape(len(inputs), -1)
    return outputs, np.hstack([first, by_output * hidden, by_output])
