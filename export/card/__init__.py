"""Turns a stock Raspberry Pi OS image into a unit's card image, without root and without mounting it."""
