"""What tells one recipe from another, in words. Every field of a manifest that decides a verdict has its line."""

from typing import NamedTuple

from msgspec.structs import asdict

from edge.inspection.material import comes_in_pieces
from edge.recipe.manifest import Box, LineSpeed, Manifest, Polygon


class Difference(NamedTuple):
    label: str
    old: str
    new: str


def facts(manifest: Manifest) -> dict[str, str]:
    view = manifest.view
    camera = asdict(manifest.camera) if manifest.camera else {}
    speed = manifest.taught_for or LineSpeed()
    demands = (
        (speed.frames_per_second, "frames a second"),
        (speed.budget_ms, "ms a frame"),
        (speed.workers, "workers"),
    )
    return {
        "Frame": f"{_size(view.size)}, {'colour' if view.colour else 'grey'}",
        "Region": region_text(view.region),
        "Ignored areas": mask_text(view.ignore),
        "Scale": f"{manifest.mm_per_pixel:g} mm per pixel" if manifest.mm_per_pixel else "not set",
        "Sensitivity": f"{manifest.sensitivity:g}",
        "Subject": manifest.subject,
        "Material": "in pieces, with gaps" if comes_in_pieces(manifest) else "no gaps",
        "Inspected at": _size(view.working_size),
        "Unseen border": f"{manifest.border_px} px",
        "Detectors": ", ".join(limit.detector for limit in manifest.detectors),
        "Names kinds": "yes" if "grader" in manifest.models else "no",
        "Lets pass": ", ".join(manifest.accept) or "no kind",
        "Time budget": f"{manifest.budget_ms:g} ms" if manifest.budget_ms else "not set",
        "Taught for": ", ".join(f"{value:g} {unit}" for value, unit in demands if value) or "no stated speed",
        "Camera": ", ".join(f"{_words(name)} {value}" for name, value in camera.items() if value is not None)
        or "as in unit.toml",
    }


def differences(old: Manifest, new: Manifest) -> list[Difference]:
    before, after = facts(old), facts(new)
    found = [Difference(label, before[label], text) for label, text in after.items() if text != before[label]]
    if old.view.ignore != new.view.ignore and before["Ignored areas"] == after["Ignored areas"]:
        found.append(Difference("Ignored areas", "as they were", "of another shape"))
    if _learned(old) != _learned(new):
        found.append(Difference("Models and limits", "as taught before", "from another teaching"))
    return found


def region_text(region: Box) -> str:
    return f"{_size((region.width, region.height))} at {region.x}, {region.y}"


def mask_text(mask: tuple[Polygon, ...]) -> str:
    """Each area by the box around it."""
    boxes = []
    for polygon in mask:
        xs, ys = zip(*polygon, strict=True)
        boxes.append(f"{_size((max(xs) - min(xs), max(ys) - min(ys)))} at {min(xs)}, {min(ys)}")
    return "; ".join(boxes) or "none"


def _learned(manifest: Manifest) -> object:
    return manifest.detectors, manifest.models, manifest.picture, manifest.view.tile_size, manifest.view.bits


def _size(size: tuple[int, int]) -> str:
    return f"{size[0]} \N{MULTIPLICATION SIGN} {size[1]} px"


def _words(name: str) -> str:
    return name.replace("_", " ")
