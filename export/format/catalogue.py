"""The models that `python -m export` can put in a bundle. Needs no PyTorch."""

from dataclasses import dataclass, field, replace

from export.format import contracts
from export.format.spec import PartSpec

QUALITIES = "fast", "best"


@dataclass(frozen=True)
class Model:
    role: str  # what the engine uses it for
    name: str  # the quality that it serves, or its own name
    kind: str  # its contract
    parts: tuple[str, ...]  # one for each of that contract's
    architecture: str = field(default="", compare=False)  # the class that its checkpoints hold

    @property
    def key(self) -> str:
        return f"{self.role}_{self.name}"

    @property
    def checkpoint(self) -> str:
        return f"{self.key}.safetensors"

    @property
    def quality(self) -> str:
        """One at which the engine runs it, in a bundle from `python -m export`."""
        return self.name if self.name in QUALITIES else QUALITIES[0]

    def contract(self) -> dict[str, PartSpec]:
        """The ports of each of its parts."""
        specs = (replace(spec, kind=self.kind) for spec in contracts.CONTRACTS[self.kind])
        return dict(zip(self.parts, specs, strict=True))


MODELS = (
    Model("depth", "fast", contracts.DEPTH, ("depth_fast",), "DepthNet"),
    Model("depth", "best", contracts.DEPTH, ("depth_best",), "FineDepthNet"),
    Model("depth", "self-guided", contracts.SELF_GUIDED, ("aggregation",), "SelfGuidedNet"),
    Model("depth", "dispnet", contracts.DISPNET, ("dispnet",), "DispNet"),
    Model("detail", "best", contracts.DEPTH, ("depth_detail",), "DepthNet"),  # a second pass, on an enlarged frame
    Model("completion", "fast", contracts.COMPLETION, ("completion",), "CompletionNet"),
    Model("inpaint", "fast", contracts.INPAINTING, ("inpaint_fast",), "FillNet"),
    Model("inpaint", "best", contracts.INPAINTING, ("inpaint_best",), "WideFillNet"),
    Model("inpaint", "stereo-net", contracts.STEREO_NET, ("encoder", "fusion", "decoder"), "StereoNet"),
    Model("follower", "standard", contracts.FOLLOWER, ("follower",), "FollowerNet"),
    Model("relighter", "standard", contracts.SHADOWS, ("shadows",), "ShadowNet"),
)
IMPORTED_DEPTH = Model("depth", "imported", contracts.LEFT_DEPTH, ("depth_imported",))
IMPORTED_RETOUCHER = Model("retouch", "imported", contracts.RETOUCHING, ("retouch_imported",))  # after the inpainting

ROLES = {model.role: {each.name: each for each in MODELS if each.role == model.role} for model in MODELS}
NEEDED_ROLES = "depth", "completion", "inpaint"
OPTIONAL_ROLES = "follower", "relighter"  # a bundle that has no model for one of these runs with the shipped one
