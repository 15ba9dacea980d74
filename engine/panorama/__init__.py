"""180° and 360° footage, as a layer round `StereoEngine`."""

from engine.panorama.engine import PanoramaEngine
from engine.panorama.projection import PROJECTIONS, Equirectangular

__all__ = ["PROJECTIONS", "Equirectangular", "PanoramaEngine"]
