"""The recipe: its file, its manifest, and the unit's store of them."""
