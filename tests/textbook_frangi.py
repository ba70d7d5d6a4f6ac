"""The Frangi filter written straight from its definition: slow, in double precision, with a general eigensolver."""

import numpy as np
from scipy import ndimage


def sampled_hessian(image, sigma):
    """Second differences of the smoothed image: (xx, xy, yy)."""
    smooth = ndimage.gaussian_filter(image.astype(float), sigma, truncate=3.5)
    second, first = [1, -2, 1], [-0.5, 0, 0.5]
    mixed = ndimage.correlate1d(ndimage.correlate1d(smooth, first, axis=0), first, axis=1)
    return ndimage.correlate1d(smooth, second, axis=1), mixed, ndimage.correlate1d(smooth, second, axis=0)


def exact_hessian(image, sigma):
    """By convolution with the Gaussian's own derivatives: (xx, xy, yy)."""
    orders = [(0, 2), (1, 1), (2, 0)]
    return [ndimage.gaussian_filter(image.astype(float), sigma, order, truncate=8) for order in orders]


def dark_lines(image, sigma, beta, c, hessian=sampled_hessian, original=False):
    """`original` takes Frangi's structure term, λ1² + λ2², in place of the inspection paper's (λ1 + λ2)²."""
    xx, xy, yy = hessian(image, sigma)
    values = np.linalg.eigvalsh(np.stack([np.stack([xx, xy], -1), np.stack([xy, yy], -1)], -1))
    small, large = np.moveaxis(np.take_along_axis(values, np.abs(values).argsort(axis=-1), -1), -1, 0)
    structure = small**2 + large**2 if original else (small + large) ** 2
    blobness = small / np.where(large > 0, large, 1)
    return (large > 0) * np.exp(-(blobness**2) / (2 * beta**2)) * (1 - np.exp(-structure / (2 * c**2)))


def both_polarities(image, *parameters, **choices):
    return dark_lines(image, *parameters, **choices) - dark_lines(-image.astype(float), *parameters, **choices)
