"""Every recipe, by the name that `python -m train` knows it under."""

from train.papers.dispnet.recipes import DispNetRecipe, NarrowDispNetRecipe
from train.papers.self_guided.recipe import SelfGuidedRecipe
from train.papers.stereo_net.narrow import NarrowContextEncoderRecipe, NarrowStereoNetRecipe
from train.papers.stereo_net.recipes import ContextEncoderRecipe, StereoNetRecipe
from train.recipes.completion import CompletionRecipe
from train.recipes.depth import DepthRecipe, FineDepthRecipe
from train.recipes.fill import FillRecipe, WideFillRecipe
from train.recipes.follower import FollowerRecipe
from train.recipes.recipe import Recipe
from train.recipes.shadows import ShadowRecipe

REAL_TIME: dict[str, type[Recipe]] = {
    "depth": DepthRecipe,
    "depth-best": FineDepthRecipe,
    "completion": CompletionRecipe,
    "fill": FillRecipe,
    "fill-best": WideFillRecipe,
    "shadows": ShadowRecipe,
    "follower": FollowerRecipe,
}
RECIPES: dict[str, type[Recipe]] = {
    **REAL_TIME,
    "self-guided": SelfGuidedRecipe,
    "dispnet": DispNetRecipe,
    "dispnet-narrow": NarrowDispNetRecipe,
    "context-encoder": ContextEncoderRecipe,
    "context-encoder-narrow": NarrowContextEncoderRecipe,
    "stereo-net": StereoNetRecipe,
    "stereo-net-narrow": NarrowStereoNetRecipe,
}
