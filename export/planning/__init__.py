"""The steps of teaching, from reading the frames to explaining the choice. `export.teaching` runs them."""
