"""Generated parts, for tests and benchmarks: simple shapes on a belt, and a ribbed transparent lens."""

import cv2
import numpy as np

SHAPES = ("bracket", "nut", "screw", "pill", "washer", "circuit", "chip")
BELT = 60


def draw(shape, size=(256, 256)):
    """One grey part in the middle of a plain belt. A circuit board fills the frame."""
    canvas = np.full((1024, 1024), BELT, np.uint8)
    if shape in ("bracket", "chip"):
        corners = np.array([(250, 280), (760, 280), (760, 430), (430, 430), (430, 760), (250, 760)])
        shrunk = 1 if shape == "bracket" else 4
        cv2.fillPoly(canvas, [512 + (corners - 512) // shrunk], 170)
        cv2.circle(canvas, (512 - 170 // shrunk, 512 - 150 // shrunk), 45 // shrunk, BELT, -1)
    elif shape == "nut":
        cv2.fillPoly(canvas, [cv2.ellipse2Poly((512, 512), (300, 300), 0, 0, 360, 60)], 170)
        cv2.circle(canvas, (512, 512), 130, BELT, -1)
    elif shape == "screw":
        cv2.rectangle(canvas, (160, 420), (230, 604), 170, -1)
        cv2.rectangle(canvas, (230, 475), (860, 549), 150, -1)
        for x in range(380, 850, 36):
            cv2.line(canvas, (x, 462), (x + 18, 562), 190, 12)
    elif shape == "pill":
        cv2.circle(canvas, (512, 512), 290, 190, -1)
        cv2.putText(canvas, "F7", (370, 560), cv2.FONT_HERSHEY_SIMPLEX, 6, 160, 16)
    elif shape == "washer":
        cv2.circle(canvas, (512, 512), 220, 170, 160)
    else:
        random = np.random.default_rng(0)
        for x, y, width, height, level in random.integers((0, 0, 15, 15, 10), (1000, 1000, 150, 150, 200), (90, 5)):
            canvas[y : y + height, x : x + width] = level
    side = min(size)
    across, down = (size[0] - side) // 2, (size[1] - side) // 2
    square = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(square, down, down, across, across, cv2.BORDER_REPLICATE)


def placing(image, x=0.0, y=0.0, degrees=0.0):
    """The 2x3 matrix that turns an image about its centre and then shifts it."""
    matrix = cv2.getRotationMatrix2D(((image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2), degrees, 1)
    matrix[:, 2] += x, y
    return matrix


def random_placing(image, random, shift_px, degrees):
    return placing(image, *random.uniform(-shift_px, shift_px, 2), random.uniform(-degrees, degrees))


def photograph(image, matrix, random, light=0.1, noise=2.0):
    """As a camera would see it: moved, under light that differs by up to `light`, with sensor noise."""
    size = image.shape[1::-1]
    moved = cv2.warpAffine(image.astype(np.float32), matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    seen = moved * random.uniform(1 - light, 1 + light) + noise * random.standard_normal(moved.shape, np.float32)
    return seen.clip(0, 255).round().astype(np.uint8)


def ribbed_part(random, size=(320, 240), scratch=0.0, shift_px=5.0, degrees=1.0, light=0.1):
    """A backlit lens with two fields of ribs, and the mask of its scratch.

    No two scatter light alike: the ribs wander by half a pixel, vary in strength, and glint in different places.
    `scratch` is the contrast of a line 1.5 px wide, as a share of the brightness: dark or bright, anywhere on the
    lens and at any angle. The ribs' own contrast is 0.25, and the sensor's noise 0.015.
    """
    width, height = size
    y, x = np.indices((height, width), np.float32)

    def field(cells):
        return cv2.resize(random.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)

    across = np.where(x < 0.62 * width, x + 12 * (2 * y / height - 1) ** 2, y)
    ribs = 0.25 * (1 + 0.12 * field(5)) * np.cos((across + 0.4 * field(4)) * 2 * np.pi / 14)
    glints = 0.25 * np.maximum(ribs - 0.15, 0) * field(16)
    outline = np.abs((x - width / 2) / (0.42 * width)) ** 6 + np.abs((y - height / 2) / (0.4 * height)) ** 6
    lens = cv2.GaussianBlur((outline < 1).astype(np.float32), (0, 0), 1)
    image = 40 + lens * (135 * (1 + ribs + glints) * (1 + 0.03 * field(3)) - 40)

    line = np.zeros((height, width), np.float32)
    if scratch:
        middle, angle = random.uniform(0.25, 0.75, 2) * size, random.uniform(0, np.pi)
        along = (x - middle[0]) * np.cos(angle) + (y - middle[1]) * np.sin(angle)
        aside = (
            (y - middle[1]) * np.cos(angle) - (x - middle[0]) * np.sin(angle) + random.uniform(-4e-3, 4e-3) * along**2
        )
        line = (np.clip(1.25 - np.abs(aside), 0, 1) * (np.abs(along) < random.uniform(15, 35))).astype(np.float32)
        image = image * (1 + random.choice([-scratch, scratch]) * line)
    matrix = random_placing(image, random, shift_px, degrees)
    return photograph(image, matrix, random, light), (cv2.warpAffine(line, matrix, size) > 0.2).astype(np.uint8) * 255
