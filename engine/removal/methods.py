"""The inpainter that goes with a bundle's models."""

from engine.papers.stereo_net import StereoNetInpainter
from engine.removal.inpainting import Inpainter, RealTimeInpainter
from engine.removal.retouching import Retoucher
from export.format import contracts
from export.format.bundle import Bundle
from export.format.catalogue import IMPORTED_RETOUCHER


def inpainter_for(bundle: Bundle, quality: str) -> Inpainter:
    model = bundle.model("inpaint", quality)
    if model.kind == contracts.STEREO_NET:
        return StereoNetInpainter()
    if IMPORTED_RETOUCHER not in bundle.models:
        return RealTimeInpainter(model.parts[0])
    (part,) = IMPORTED_RETOUCHER.parts
    height, width = bundle.parts[part].inputs["hole"].at({})
    return Retoucher(model.parts[0], part, (height, width))
