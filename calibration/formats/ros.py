"""ROS `camera_info`: a file for each camera, from `camera_calibration` or from echoing the topic."""

from typing import Any

import numpy as np

from calibration.camera import Camera
from calibration.errors import CalibrationError
from calibration.formats.document import Document
from calibration.formats.reading import Reading, lens_model, pose_from_rectification, stated_size
from calibration.geometry import Array
from calibration.pair import CameraPair
from calibration.units import LONGEST_IN_METRES

# A calibration file's names, and the message's.
_FIELDS = {"camera_matrix": "K", "distortion_coefficients": "D", "rectification_matrix": "R", "projection_matrix": "P"}


def recognises(document: Document) -> bool:
    """Whether the file has one camera's matrix and its rectification."""
    return all(_name(document, field) in document for field in ("camera_matrix", "rectification_matrix"))


def read(*documents: Document) -> Reading:
    """Read two files in either order: the first camera is the one whose projection has no translation."""
    return _read_in_order(*sorted(documents, key=lambda document: np.abs(_projection(document)[:, 3]).sum()))


def read_messages(first: Any, second: Any, rectified: bool) -> Reading:
    """Read two `CameraInfo` messages, for the raw pictures or for those that they have `rectified`."""
    return _read_in_order(_message_fields(first, rectified), _message_fields(second, rectified))


def _message_fields(message: Any, rectified: bool) -> Document:
    """ROS 1 names the matrices in upper case, and ROS 2 in lower."""
    fields = {name: np.ravel(getattr(message, name if hasattr(message, name) else name.lower())) for name in "KDRP"}
    if not fields["K"][0]:
        raise CalibrationError("camera_info has no focal length, as for a camera that has not been calibrated")
    if (message.roi.width, message.roi.height) not in [(0, 0), (message.width, message.height)]:
        raise CalibrationError("camera_info has a region of interest, which is not supported")
    if rectified:
        fields |= {"K": fields["P"].reshape(3, 4)[:, :3].ravel(), "D": np.zeros(0), "R": np.eye(3).ravel()}
    fields["resolution"] = np.array([message.width, message.height])
    document = Document((name, str(numbers.tolist())) for name, numbers in fields.items())
    document.add("distortion_model", "" if rectified else message.distortion_model)
    return document


def _read_in_order(first: Document, second: Document) -> Reading:
    rotations = [document.matrix(_name(document, "rectification_matrix"), 3, 3) for document in (first, second)]
    pose = pose_from_rectification(rotations, [_projection(first), _projection(second)])
    pair = CameraPair(_camera(first), _camera(second), pose)
    # ROS means metres, but its calibrator takes the size of a square in whatever unit was typed.
    return Reading([pair], "m" if pair.baseline < LONGEST_IN_METRES else None)


def _name(document: Document, field: str) -> str:
    return document.find(field, _FIELDS[field]) or field


def _projection(document: Document) -> Array:
    return document.matrix(_name(document, "projection_matrix"), 3, 4)


def _camera(document: Document) -> Camera:
    model = lens_model(document.text("distortion_model")) if "distortion_model" in document else "pinhole"
    distortion = document.numbers(_name(document, "distortion_coefficients"))
    if model == "fisheye" and not distortion[4:].any():  # RealSense pads the four coefficients to five
        distortion = distortion[:4]
    return Camera(document.matrix(_name(document, "camera_matrix"), 3, 3), distortion, model, stated_size(document))
