"""Label files as labelling tools write them: one reader for each format, and what they share."""
