"""Pretrained models that outline an object, and that find objects by name. They need the `segment` extra."""

from engine.segment.advisers import AUTO, Advisers
from engine.segment.contracts import Detection, Detector, Segmenter

__all__ = ["AUTO", "Advisers", "Detection", "Detector", "Segmenter"]
