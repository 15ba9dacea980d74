"""Results to files."""

from engine.sinks.depth_outputs import confidence_output, depth_output
from engine.sinks.outputs import Output
from engine.sinks.recorder import Recorder, check_outputs
from engine.sinks.view_outputs import masks_output, views_output

__all__ = ["Output", "Recorder", "check_outputs", "confidence_output", "depth_output", "masks_output", "views_output"]
