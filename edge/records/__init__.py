"""The history of a unit: outcomes, events, saved frames, marks and rolls. `History` reads it, `Recorder` writes it."""
