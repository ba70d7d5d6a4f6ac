"""Lets a recipe recognise the frames that it was taught from, under any name and in any lossless format."""

import hashlib

import numpy as np

from edge.images import Array, to_grey


def fingerprint(frame: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(to_grey(frame)).data).hexdigest()[:12]
