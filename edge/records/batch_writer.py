"""What a batch of parts has beyond a roll's counts: yield by hour and by kind, and the defects' places on the part."""

import sqlite3
import time

import cv2
import numpy as np
from msgspec.structs import replace

from edge.images import resize, size_of
from edge.inspection.overlay import LIMIT
from edge.inspection.posing import in_frame, in_taught_pose, on_part
from edge.inspection.verdict import Reason
from edge.line.messages import Outcome, RecipeInfo
from edge.records.frame_file import Snapshot
from edge.records.rows import Entry, PartBox, PartPicture, Roll, Totals

NO_KIND = ""
_PICTURE_SIDE = 640


def add_to_batch(
    db: sqlite3.Connection, batch: Roll, entry: Entry, recipe: RecipeInfo | None, snapshot: Snapshot | None
) -> None:
    """A defective part counts once, under the kind of its strongest defect."""
    seconds = int(entry.time)
    hour = seconds - (seconds + time.localtime(seconds).tm_gmtoff) % 3600
    batch.hours.setdefault(hour, Totals()).add(entry.reason)
    if entry.reason == Reason.DEFECT:
        defects = [found.defect for found in entry.findings if not found.defect.accepted]
        kind = (max(defects, key=lambda defect: defect.score).kind if defects else None) or NO_KIND
        batch.kinds[kind] = batch.kinds.get(kind, 0) + 1
    if recipe and snapshot and entry.is_judged:
        _keep_picture(db, batch, recipe, snapshot, is_good=entry.reason is None)


def boxes_on_part(outcome: Outcome, snapshot: Snapshot | None) -> dict[int, PartBox]:
    """By the findings' numbers."""
    if outcome.recipe is None:
        return {}
    boxes = {}
    for found in outcome.findings:
        x, y, width, height = found.defect.x, found.defect.y, found.defect.width, found.defect.height
        corners = on_part([(x, y), (x + width, y), (x, y + height), (x + width, y + height)], outcome.pose).round(1)
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        box = PartBox(outcome.recipe.digest, left, top, right, bottom)
        boxes[found.number] = _with_shape(box, snapshot) if snapshot else box
    return boxes


def _with_shape(box: PartBox, snapshot: Snapshot) -> PartBox:
    """The upper half of the map's hill. A box's corners are mostly sound, and would pile up where boxes overlap."""
    if snapshot.anomaly_map is None:
        return box
    steps, size = (np.arange(8) + 0.5) / 8, size_of(snapshot.anomaly_map)
    points = [
        (box.left + x * (box.right - box.left), box.top + y * (box.bottom - box.top)) for y in steps for x in steps
    ]
    cells = in_frame(points, snapshot.pose) * size / size_of(snapshot.pixels)
    columns, rows = cells.astype(int).clip(0, np.subtract(size, 1)).T
    heights = snapshot.anomaly_map[rows, columns].astype(int) - LIMIT
    return (
        replace(box, shape=int.from_bytes(np.packbits(2 * heights > heights.max()).tobytes()))
        if heights.max() > 0
        else box
    )


def _keep_picture(db: sqlite3.Connection, batch: Roll, recipe: RecipeInfo, snapshot: Snapshot, is_good: bool) -> None:
    """The batch's first good part, and until there is one its first. The report keeps it when frames and recipe go."""
    kept = batch.pictures.get(recipe.digest)
    if kept and (kept.is_good or not is_good):
        return
    width, height = size = size_of(snapshot.pixels)
    scale = min(_PICTURE_SIDE / max(size), 1)
    small = resize(
        in_taught_pose(snapshot.pixels, snapshot.pose), (round(width * scale) or 1, round(height * scale) or 1)
    )
    jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 75))[1].tobytes()
    db.execute("REPLACE INTO pictures VALUES (?, ?, ?)", (batch.id, recipe.digest, jpeg))
    batch.pictures[recipe.digest] = PartPicture(recipe.label, size, is_good)
