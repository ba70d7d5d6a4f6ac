"""How well a recipe does on labelled frames: outcomes, then figures, then a summary or a report."""
