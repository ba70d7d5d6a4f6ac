"""The parts of `pickglass demo`: frames to teach from, the simulated line, and the count of what it caught."""
