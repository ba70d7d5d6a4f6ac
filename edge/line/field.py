"""Where the camera's pixels lie on the line."""

from edge.config.schema import LineConfig
from edge.inspection.verdict import Defect, Shades
from edge.line.messages import Place
from edge.recipe.manifest import Box, View


class FieldOfView:
    """Distances along the line are in mm from the picture's centre, and grow upstream, as a web's own length does.

    The recipe can see from `downstream_mm` to `upstream_mm`.
    """

    def __init__(self, line: LineConfig, view: View, border_px: int, mm_per_pixel: float) -> None:
        self.mm_per_pixel = mm_per_pixel
        self._line, self._view = line, view
        self._is_vertical = line.travel in ("down", "up")
        region = self.place(view.region)
        self.width_mm = region.width_mm
        self.downstream_mm = region.along_mm + border_px * mm_per_pixel
        self.upstream_mm = region.along_mm + region.length_mm - border_px * mm_per_pixel

    def place(self, box: Defect | Box, centre_mm: float = 0.0) -> Place:
        """`centre_mm` is what `along_mm` reads at the picture's centre."""
        (width, height), region, scale = self._view.size, self._view.region, self.mm_per_pixel
        if self._is_vertical:
            along, length, across, breadth = box.y - height / 2, box.height, box.x - region.x, box.width
        else:
            along, length, across, breadth = box.x - width / 2, box.width, box.y - region.y, box.height
        if self._line.travel in ("down", "right"):
            along = -along - length
        return Place(centre_mm + along * scale, across * scale, length * scale, breadth * scale)

    def along_and_across(self, shades: Shades) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return (shades.rows, shades.columns) if self._is_vertical else (shades.columns, shades.rows)

    def lanes(self, place: Place) -> tuple[int, ...]:
        """Every lane that a place touches. Lanes share the region equally."""
        count, inset = self._line.lanes, self.mm_per_pixel / 4
        first, last = (
            min(max(int(edge * count / self.width_mm), 0), count - 1)
            for edge in (place.across_mm + inset, place.across_mm + place.width_mm - inset)
        )
        return tuple(range(first + 1, last + 2))
