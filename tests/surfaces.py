"""Generated boards and steel strip."""

import cv2
import numpy as np

from edge.images import write_image

WOOD, DARK_BELT = (120, 175, 205), (22, 24, 18)
BOARD_SIZE = (612, 224)
BOARD_DAMAGE = {
    "hole": [(280, 90), (320, 90), (320, 130), (280, 130)],
    "knot at the edge": [(40, 90), (75, 100), (75, 120), (40, 130)],
    "knot in the frame's corner": [(520, 0), (570, 0), (570, 25), (520, 20)],
    "wane": [(40, 20), (70, 80), (70, 150), (40, 210)],
    "wane that leaves the frame": [(40, 60), (85, 223), (40, 223)],
    "wane from end to end": [(40, 0), (85, 0), (85, 223), (40, 223)],
    "split": [(300, 0), (312, 0), (312, 223), (300, 223)],
    "break": [(40, 100), (570, 100), (570, 103), (40, 103)],
}


def written(folder, frames):
    for index, frame in enumerate(frames):
        write_image(folder / f"{index:03}.png", frame)
    return folder


def smooth_noise(random, shape, cell):
    coarse = random.normal(size=(shape[0] // cell[0] + 2, shape[1] // cell[1] + 2)).astype(np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def board(seed, belt=DARK_BELT, left=40, right=570, rows=((0, 224),), colour=WOOD):
    """A grained board that travels down the frame. `rows` are the stretches that it covers."""
    random = np.random.default_rng(seed)
    shape = BOARD_SIZE[::-1]
    wood = (1 + 0.05 * smooth_noise(random, shape, (150, 6)))[..., None] * colour * random.uniform(0.93, 1.07)
    image = np.full((*shape, 3), belt, np.float32)
    for top, bottom in rows:
        image[top:bottom, left:right] = wood[top:bottom, left:right]
    return (image + 2 * random.standard_normal((*shape, 1), np.float32)).clip(0, 255).astype(np.uint8)


def damaged_board(seed, name, belt=DARK_BELT):
    """A board through which the belt shows, and where it does."""
    damage = cv2.fillPoly(np.zeros(BOARD_SIZE[::-1], np.uint8), [np.array(BOARD_DAMAGE[name])], (1,)) > 0
    image = board(seed, belt)
    image[damage] = belt
    return image, damage


def strip(seed, size=(160, 160)):
    """Clean, unevenly lit steel strip."""
    random = np.random.default_rng(seed)
    shape = size[::-1]
    shading = 0.04 * smooth_noise(random, shape, (400, 200)) + 0.01 * smooth_noise(random, shape, (60, 4))
    return (random.uniform(95, 140) * (1 + shading) + random.normal(0, 2, shape)).astype(np.uint8)


def flawed_strip(seed, kind, size=(160, 160)):
    """Strip with one "inclusion", "patch", "scratch" or "blister", and its mask."""
    random = np.random.default_rng(seed + 10_000)
    (width, length), change = {
        "inclusion": ((7, 36), -0.25),
        "patch": ((44, 50), -0.5),
        "scratch": ((4, 90), 0.5),
        "blister": ((40, 40), 0.7),
    }[kind]
    centre = tuple(random.uniform(0.3, 0.7, 2) * size)
    axes = tuple(random.uniform(0.8, 1.2, 2) * (width, length))
    mask = cv2.ellipse(np.zeros(size[::-1], np.uint8), (centre, axes, random.uniform(-5, 5)), (255,), cv2.FILLED)
    cover = cv2.GaussianBlur(mask / 255, (0, 0), 0.8)
    return (strip(seed, size) * (1 + cover * change * random.uniform(0.8, 1.2))).clip(0, 255).astype(np.uint8), mask


def write_strips(folder, kinds, count):
    """A teaching folder of flawed strip with masks, and no good frames."""
    for number, kind in enumerate(kinds):
        (folder / kind).mkdir()
        for seed in range(number * count, (number + 1) * count):
            frame, mask = flawed_strip(seed, kind)
            write_image(folder / kind / f"{seed}.bmp", frame)
            write_image(folder / kind / f"{seed}_mask.bmp", mask)
    return folder


def film(seed, size):
    """Plain film with a fine grain."""
    noise = np.random.default_rng(seed).standard_normal(size[::-1], np.float32)
    return (140 + cv2.GaussianBlur(25 * noise, (0, 0), 1)).astype(np.uint8)


def stained(frame, depth):
    """A board with a wide, soft stain in its middle."""
    y, x = np.indices(frame.shape[:2])
    shade = 1 - depth * np.exp(-(((x - 300) / 110) ** 2) - ((y - 112) / 90) ** 2)
    return (frame * shade[..., None]).astype(np.uint8)
