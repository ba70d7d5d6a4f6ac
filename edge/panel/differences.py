"""What tells one recipe from another, in words. Every field of a manifest that decides a verdict has its line."""

from typing import NamedTuple

from msgspec.structs import asdict

from edge.recipe.manifest import Box, Manifest, Polygon

_IN_FACTS = ("view", "mm_per_pixel", "sensitivity", "subject", "border_px", "accept", "camera")
_LEARNED = ("detectors", "models", "picture")
_NOT_SETTINGS = ("format", "revision", "teaching", "judgement", "changes")


class Difference(NamedTuple):
    label: str
    old: str
    new: str


def facts(manifest: Manifest) -> dict[str, str]:
    view = manifest.view
    camera = asdict(manifest.camera) if manifest.camera else {}
    return {
        "Frame": f"{_size(view.size)}, {'colour' if view.colour else 'grey'}",
        "Region": region_text(view.region),
        "Ignored areas": mask_text(view.ignore),
        "Scale": f"{manifest.mm_per_pixel:g} mm per pixel" if manifest.mm_per_pixel else "not set",
        "Sensitivity": f"{manifest.sensitivity:g}",
        "Subject": manifest.subject,
        "Inspected at": _size(view.working_size),
        "Unseen border": f"{manifest.border_px} px",
        "Detectors": ", ".join(limit.detector for limit in manifest.detectors),
        "Names kinds": "yes" if "grader" in manifest.models else "no",
        "Lets pass": ", ".join(manifest.accept) or "no kind",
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
    for name in sorted(set(new.__struct_fields__) - {*_IN_FACTS, *_LEARNED, *_NOT_SETTINGS}):
        if getattr(old, name) != getattr(new, name):
            found.append(
                Difference(_words(name).capitalize(), *(str(getattr(each, name) or "not set") for each in (old, new)))
            )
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
    return [getattr(manifest, name) for name in _LEARNED], manifest.view.tile_size, manifest.view.bits


def _size(size: tuple[int, int]) -> str:
    return f"{size[0]} \N{MULTIPLICATION SIGN} {size[1]} px"


def _words(name: str) -> str:
    return name.replace("_", " ")
