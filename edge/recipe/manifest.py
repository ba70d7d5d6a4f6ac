"""The JSON half of a recipe: all that decides a verdict, apart from the graphs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from edge import MAX_IMAGE_PIXELS

FORMAT = 2
LEAST_TILE_PX = 256
SENSITIVITY_RANGE = (0.01, 100.0)

Positive = Annotated[float, Meta(gt=0)]
Pixels = Annotated[int, Meta(ge=0, le=65_535)]
Side = Annotated[int, Meta(ge=1, le=65_535)]
Bits = Annotated[int, Meta(ge=8, le=16)]
Grade = Literal["good", "limited", "weak", "blind"]
Polygon = Annotated[tuple[tuple[Pixels, Pixels], ...], Meta(min_length=3)]


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """Base of all that is read from a user's file: frozen, and unknown keys are errors."""


class Box(Record, frozen=True):
    x: Pixels
    y: Pixels
    width: Side
    height: Side


class CameraSettings(Record, frozen=True):
    """What the camera was locked to while the teaching frames were captured.

    `sensor_mode` is a Pi sensor's width, height and bits. "stock" leaves mode and tuning as picamera2 has them.
    """

    exposure_us: Annotated[int, Meta(gt=0)] | None = None
    gain: Positive | None = None
    colour_gains: tuple[Positive, Positive] | None = None
    lens_position: float | None = None
    sensor_mode: tuple[Side, Side, Bits] | Literal["stock"] | None = None

    def as_recorded(self) -> "CameraSettings":
        """To take the same picture again. Settings that a camera gave with no mode, as in 0.1.0, are stock ones."""
        return structs.replace(self, sensor_mode=self.sensor_mode or "stock")


class View(Record, frozen=True):
    """The frame, the part of it that is inspected, and the size at which detectors see that part.

    They see it in tiles of `tile_size`, if one is given. `bits` is how many bits of a 16-bit file hold the picture:
    8 if teaching saw only 8-bit files, and None if it was taught in format 1, which did not record that.
    """

    size: tuple[Side, Side]
    colour: bool
    region: Box
    working_size: tuple[Side, Side]
    ignore: tuple[Polygon, ...] = ()
    tile_size: tuple[Side, Side] | None = None
    bits: Bits | None = None

    @property
    def tile(self) -> tuple[int, int]:
        return self.tile_size or self.working_size

    def __post_init__(self) -> None:
        (width, height), region = self.size, self.region
        if width * height > MAX_IMAGE_PIXELS:
            raise ValueError(f"the frame is over {MAX_IMAGE_PIXELS // 10**6} megapixels")
        if region.x + region.width > width or region.y + region.height > height:
            raise ValueError("the region reaches outside the frame")
        if self.working_size[0] > region.width or self.working_size[1] > region.height:
            raise ValueError("the working size is larger than the region")
        if any(
            not min(whole, LEAST_TILE_PX) <= side <= whole
            for side, whole in zip(self.tile, self.working_size, strict=True)
        ):
            raise ValueError("the tiles do not suit the working size")


class ImageQuality(Record, frozen=True):
    """The teaching frames' median grey level, the sharpness of the softest, and how much their shade differs.

    `material_shade` is the grey level of material on a belt, without that belt. Format 1 has neither figure of shade.
    """

    brightness: float
    sharpness: float
    shade_spread: float | None = None
    material_shade: float | None = None


class Limit(Record, frozen=True):
    """Puts one detector's raw values on the common scale: `typical` scores 0.5 and `limit` scores 1."""

    detector: str
    typical: float
    limit: float

    def __post_init__(self) -> None:
        if not self.limit > self.typical:
            raise ValueError("a limit must lie above the typical value")

    def score(self, raw: Any) -> Any:
        return 0.5 + 0.5 * (raw - self.typical) / (self.limit - self.typical)

    def raw(self, score: float) -> float:
        return self.typical + (2 * score - 1) * (self.limit - self.typical)


class LineSpeed(Record, frozen=True):
    """What the user said about the line when teaching."""

    frames_per_second: Positive | None = None
    budget_ms: Positive | None = None
    workers: Side | None = None


class Judgement(Record, frozen=True):
    """How well teaching found the recipe to see, and its reasons and advice in plain words."""

    grade: Grade
    lines: tuple[str, ...]


class Manifest(Record, frozen=True, kw_only=True):
    """`models` holds the settings of each detector, and of "material", "registration" and "grader" where used.

    `border_px` is the strip inside the region, in frame pixels, that the recipe cannot see.
    `sensitivity` multiplies every score. `teaching` and `changes` are lines for people to read.
    `budget_ms` is the time that it needs for a frame, for a unit that sets none itself.
    `taught_frames` are the fingerprints of the frames that teaching read.
    """

    format: Annotated[int, Meta(ge=1)] = FORMAT
    revision: Annotated[int, Meta(ge=1)] = 1
    subject: Literal["web", "part"]
    view: View
    border_px: Pixels = 0
    picture: ImageQuality
    camera: CameraSettings | None = None
    mm_per_pixel: Positive | None = None
    detectors: Annotated[tuple[Limit, ...], Meta(min_length=1)]
    models: dict[str, dict[str, Any]]
    accept: tuple[str, ...] = ()
    sensitivity: Positive = 1.0
    budget_ms: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    taught_for: LineSpeed | None = None
    teaching: tuple[str, ...] = ()
    taught_frames: tuple[str, ...] = ()
    judgement: Judgement | None = None
    changes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for limit in self.detectors:
            if limit.detector not in self.models:
                raise ValueError(f"the detector {limit.detector!r} has no model")
