"""unit.toml: its shape, and the reader that checks it."""
