"""Trains `rbf` to tell the regions of defects from those that a threshold finds on clean surface."""

from edge.detectors.rbf import GRAPH
from edge.recipe import Model
from edge.regions import FEATURES, STRENGTHS, find_regions
from export.lesson import Lesson
from export.region_network import train_region_network

COST_MS_PER_MEGAPIXEL = 7.0


def train(lesson: Lesson) -> Model:
    return Model({}, {GRAPH: train_region_network(lesson, find_regions, FEATURES, STRENGTHS, width=0.7, penalty=0.015)})
