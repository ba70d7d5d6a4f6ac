"""Projection, ffn and Gabor as a textbook would write them: the oracles and speed baselines of the ONNX graphs.

They share no code with the product.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.distance import cdist


def two_sums(grey):
    return grey.sum(axis=0), grey.sum(axis=1)


def projection_errors(grey, weights, bias):
    """Unscaled errors along the columns of five overlapping blocks and of the whole frame."""
    strips = [grey[len(grey) * i // 5 : len(grey) * (i + 1) // 5].sum(axis=0, dtype=float) for i in range(5)]
    blocks = [
        sum(share * strips[j] for j, share in ((i - 1, 0.5), (i, 1), (i + 1, 0.5)) if 0 <= j < 5) for i in range(5)
    ]
    found = []
    for sums in [*blocks, grey.sum(axis=0, dtype=float)]:
        signal = sums / sums.mean() - 1
        errors = [signal[step] - (signal[step - 5 : step] @ weights + bias) for step in range(5, len(signal))]
        pooled = np.abs(sliding_window_view(errors, 5).mean(axis=1))
        found.append(pooled / np.sqrt(pooled.mean() + 1e-4))
    return np.array(found)


def ffn_outputs(grey, mean, components, hidden, output):
    counts = np.bincount(grey.ravel(), minlength=256)
    equalised = (2 * (counts.cumsum() - counts / 2) / grey.size - 1)[grey]
    star = np.eye(7, dtype=bool) | np.eye(7, dtype=bool)[::-1]
    star[3] = star[:, 3] = True
    windows = sliding_window_view(np.pad(equalised, 3), (7, 7))[:, :, star].reshape(-1, 25)
    reduced = (windows - mean) @ components
    return np.tanh(np.tanh(reduced @ hidden[0] + hidden[1]) @ output[0] + output[1]).reshape(grey.shape)


def ffn_segmentation(grey, *network):
    return ndimage.median_filter(ffn_outputs(grey, *network), size=9, mode="mirror") > 0


def gabor_kernels():
    kernels = []
    for wavelength in (4, 6, 8, 10, 12):
        sigma = 0.56 * wavelength
        size = (2 * round(4 * sigma) + 1,) * 2
        for angle in np.radians(np.arange(0, 180, 10)):
            envelope = cv2.getGaborKernel(size, sigma, angle, 1e9, 0.5, 0)
            even, odd = (cv2.getGaborKernel(size, sigma, angle, wavelength, 0.5, phase) for phase in (0, np.pi / 2))
            even -= envelope * even.sum() / envelope.sum()
            kernels.append([(kernel / envelope.sum()).astype(np.float32) for kernel in (even, odd)])
    return kernels


def gabor_features(grey, kernels):
    """(rows, columns, 180) for patches of 32 px, 8 px apart, from every pixel's magnitude."""
    contrast = (grey / grey.mean() - 1).astype(np.float32)
    means, deviations = [], []
    for pair in kernels:
        magnitude = cv2.magnitude(*(cv2.filter2D(contrast, -1, k, borderType=cv2.BORDER_CONSTANT) for k in pair))
        mean, mean_square = (cv2.blur(v, (32, 32), anchor=(0, 0))[:-31:8, :-31:8] for v in (magnitude, magnitude**2))
        means.append(mean)
        deviations.append(np.sqrt(np.maximum(mean_square - mean**2, 0)))
    features = np.dstack(means + deviations)
    return features / features.mean()


def whitened_components(taught, queries, width, floor):
    """Both sets in the whitened code of the best linear autoencoder for `taught`."""
    mean, scale = taught.mean(axis=0), taught.std(axis=0) + 1e-3
    _, singular, axes = np.linalg.svd((taught - mean) / scale, full_matrices=False)
    deviations = np.sqrt(singular[:width] ** 2 / (len(taught) - 1) + floor)
    return [(features - mean) / scale @ axes[:width].T / deviations for features in (taught, queries)]


def neighbour_ratios(memory, queries, neighbours):
    spacing = np.sort(cdist(memory, memory), axis=1)[:, 1 : neighbours + 1].mean(axis=1)
    distances = cdist(queries, memory)
    nearest = distances.argsort(axis=1)[:, :neighbours]
    return np.take_along_axis(distances, nearest, axis=1).mean(axis=1) / spacing[nearest].mean(axis=1)
