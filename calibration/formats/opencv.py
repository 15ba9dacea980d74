"""The results of `cv2.stereoCalibrate`. OpenCV fixes no names for them, so the usual spellings are all tried."""

from collections.abc import Sequence

import numpy as np

from calibration.camera import Camera
from calibration.errors import CalibrationError, logger
from calibration.formats.document import Document
from calibration.formats.reading import Reading, lens_model, one_camera_error, pose_from_rectification, stated_size
from calibration.geometry import Array, rigid
from calibration.lens import Model
from calibration.pair import CameraPair

# Patterns for names in lower case and without punctuation. A camera's fields also carry the mark of its eye, before
# or after the name: "K1", "mtxL", "left_camera_matrix", "LEFT.K".
_EYES = [marks.split() for marks in ("left right", "l r", "0 1", "1 2", "cam0 cam1", "cam1 cam2", "camera1 camera2")]
_MAT = "(m|mat|mtx|matrix)"
_MATRIX = f"k|(c|cam|camera)?{_MAT}|(camera)?intrinsics?{_MAT}?"
_DISTORTION = "dc?|(camera)?dist(ortion)?(coeff?s?|coefficients?|matrix)?"
_RECTIFICATION = f"r|rect(ification)?{_MAT}?"
_PROJECTION = f"p|proj(ection)?{_MAT}?"
_ROTATION = f"om|(stereo)?(r|rot(ation)?({_MAT}|vec(tor)?)?)(stereo)?"
_TRANSLATION = f"(stereo)?(t|trans(lation)?({_MAT}|vec(tor)?)?)(stereo)?"
_MODEL = "(distortion|lens)model"
_FISHEYE_FLAG = "(is|use)?fisheye(model)?"

_MAX_TANGENTIAL, _BARRELLED = 0.02, -0.1  # coefficients
_NARROW, _WIDE = 0.9, 1.3  # half of the width, in focal lengths
_AMBIGUOUS = (
    "four distortion coefficients may be from cv2.fisheye or from a pinhole model: "
    "add distortion_model to the file, as fisheye or pinhole"
)


def recognises(document: Document) -> bool:
    """Whether the file has a camera matrix or a translation."""
    return bool(_cameras(document) or document.match(_TRANSLATION))


def read(documents: Sequence[Document]) -> Reading:
    """Read one file; or intrinsics and extrinsics; or a file for each camera, first camera first, and extrinsics."""
    shared = Document(field for document in documents for field in document.items())
    eyes = _cameras(shared)
    if len(eyes) < 2:
        eyes = [eye for document in documents for eye in _cameras(document)]
    if not eyes:
        raise CalibrationError("there are extrinsics but no camera matrices (M1, D1, M2, D2): give the intrinsics too")
    if len(eyes) == 1:
        raise one_camera_error()
    if len(eyes) > 2:
        raise CalibrationError("these are more than two cameras: give the files of one stereo pair")
    first, second = (_camera(eye, shared) for eye in eyes)
    if first.model != second.model and not any(map(_stated_model, eyes)):
        raise CalibrationError(_AMBIGUOUS)
    unit = shared.find("unit", "units")
    return Reading([CameraPair(first, second, _pose(eyes, shared))], unit and shared.text(unit))


def _cameras(document: Document) -> list[Document]:
    """The fields of each camera in a file."""
    marked = [[eye for mark in marks if (eye := _fields_of(document, mark)).match(_MATRIX)] for marks in _EYES]
    return max(marked, key=len) or ([document] if document.match(_MATRIX) else [])


def _fields_of(document: Document, mark: str) -> Document:
    """The fields that have an eye's mark, with the mark taken off, or that stand under it."""
    eye = Document()
    for name, value in document.items():
        if name in (mark, f"{mark}camera", f"camera{mark}") and isinstance(value, Document) and "data" not in value:
            return value
        if name.endswith(mark):
            eye.add(name.removesuffix(mark), value)
        if name.startswith(mark):
            eye.add(name.removeprefix(mark), value)
    return eye


def _camera(eye: Document, shared: Document) -> Camera:
    matrix = eye.matrix(eye.match(_MATRIX) or "camera_matrix", 3, 3)
    distortion = eye.numbers(eye.match(_DISTORTION) or "the distortion (D1, D2)")
    model = _stated_model(eye) or _stated_model(shared) or _infer_model(matrix, distortion)
    return Camera(matrix, distortion, model, stated_size(eye) or stated_size(shared))


def _pose(eyes: Sequence[Document], shared: Document) -> Array:
    rotation, translation = shared.match(_ROTATION), shared.match(_TRANSLATION)
    if rotation and translation:
        return rigid(shared.numbers(rotation, 9, 3), shared.numbers(translation, 3))
    rotations = [eye.matrix(name, 3, 3) for eye in eyes if (name := eye.match(_RECTIFICATION))]
    projections = [eye.matrix(name, 3, 4) for eye in eyes if (name := eye.match(_PROJECTION))]
    if len(rotations) == len(projections) == 2:
        return pose_from_rectification(rotations, projections)
    raise CalibrationError("there are intrinsics but no R and T between the cameras: give the extrinsics too")


def _stated_model(fields: Document) -> Model | None:
    if name := fields.match(_MODEL):
        return lens_model(fields.text(name))
    if name := fields.match(_FISHEYE_FLAG):
        return "fisheye" if fields.text(name) in ("1", "true", "yes") else "pinhole"
    return None


def _infer_model(matrix: Array, distortion: Array) -> Model:
    """Four coefficients are a fisheye's k1 k2 k3 k4 or a pinhole's k1 k2 p1 p2, and OpenCV does not write which."""
    if len(distortion) != 4 or not distortion.any():
        return "pinhole"
    focal, _, half_width = matrix[0]
    too_large_for_tangential = np.abs(distortion[2:]).max() > _MAX_TANGENTIAL
    model: Model
    if too_large_for_tangential or half_width > _WIDE * focal:  # no pinhole lens is that wide with so few terms
        model = "fisheye"
    elif half_width < _NARROW * focal or distortion[0] < _BARRELLED:  # neither of which a fisheye's fit is
        model = "pinhole"
    else:
        raise CalibrationError(_AMBIGUOUS)
    logger.warning(
        f"Four distortion coefficients are read as a {model} lens. If wrong, add distortion_model to the file."
    )
    return model
