"""Train a network. Run the same command again to resume."""

import argparse
import logging
import math
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

try:
    import torch
except ModuleNotFoundError:
    sys.exit("error: training needs PyTorch; install stereofill with its `train` extra")

from calibration import Rig
from engine.errors import InputError
from engine.input.alignment import Alignment, check_alignment
from export.format.bundle import SHIPPED
from export.format.catalogue import MODELS
from train.checkpoint import load_checkpoint
from train.data.datasets import Corpus, load_corpus
from train.data.scenes import Pair
from train.held_out import FEWEST_PAIRS, compare, hold_out
from train.loop import Run, Settings
from train.models.depth import DepthNet
from train.models.fine_depth import FineDepthNet
from train.papers.dispnet.network import DispNet
from train.papers.stereo_net.recipes import StereoNetRecipe
from train.recipes.catalogue import RECIPES
from train.recipes.depth import DepthRecipe
from train.recipes.follower import FollowerRecipe
from train.recipes.recipe import Recipe
from train.teacher import model_labelled
from train.team import Team, join_team

_MINUTES = 60


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not above zero")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m train", description=__doc__)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("--out", type=Path, help="the run's folder (default: runs/RECIPE)")
    parser.add_argument("--data", type=Path, help="photographs and real pairs to mix with the procedural scenes")
    parser.add_argument("--calibration", nargs="+", type=Path, metavar="FILE", help="the rig, if your pairs are raw")
    parser.add_argument("--unit", help="of the calibration's lengths, where the file leaves that in doubt")
    parser.add_argument("--no-check", action="store_true", help="take unlabelled pairs to be rectified and in order")
    parser.add_argument("--cache", type=Path, help="a folder that keeps rendered scenes for all workers and runs")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--init", help="what a new run fine-tunes: `shipped`, or a checkpoint")
    start.add_argument("--width", type=int, help="channels of the network's first layer (default: the recipe's)")
    parser.add_argument("--beat-init", action="store_true", help="keep the starting weights unless others score better")
    parser.add_argument("--dispnet", type=Path, help="for stereo-net's consistency loss (default: the shipped one)")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--minutes", type=positive, help="time budget, over all restarts (default: 60, or the paper's steps)"
    )
    budget.add_argument("--steps", type=positive, help="a budget in steps, which makes the run repeatable")
    parser.add_argument("--batch-size", type=int, help="default: the recipe's, which suits a CPU")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--float32", action="store_true", help="for processors without fast bfloat16")
    parser.add_argument("--compile", action="store_true", help="faster steps, after some minutes of compiling")
    parser.add_argument("--workers", type=int, default=0, help="processes that generate data")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def _shipped(architecture: type) -> Path:
    for model in MODELS:
        if model.architecture == architecture.__name__:
            return SHIPPED / model.checkpoint
    raise ValueError(f"no {architecture.__name__} is shipped; give --init a checkpoint")


def _find_fault(pair: Pair) -> str | None:
    """The engine's check on frames. Training corrects nothing, so what the engine would correct is a fault too."""
    frames = np.stack([cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in pair.frames])
    logging.disable(logging.WARNING)  # its notices announce those corrections
    try:
        alignment = check_alignment(frames, None, Alignment(0, frames.shape[2], high_is_free=True), trust_order=False)
    except InputError as error:
        return str(error).partition(":")[0]  # the rest advises on the engine's options
    finally:
        logging.disable(logging.NOTSET)
    if alignment and alignment.swapped:
        return "the eyes are swapped"
    return "the frames are not rectified" if alignment and alignment.rows else None


def _corpus(args: argparse.Namespace) -> Corpus:
    if args.calibration and not args.data:
        raise ValueError("--calibration needs --data")
    rig = Rig.load(*args.calibration, unit=args.unit) if args.calibration else None
    corpus = load_corpus(args.data, None if args.no_check else _find_fault, rig) if args.data else Corpus()
    return replace(corpus, cache=args.cache)


def _recipe(args: argparse.Namespace, corpus: Corpus) -> Recipe:
    """The recipe, with the trained networks that it leans on."""
    kind = RECIPES[args.recipe]
    if issubclass(kind, StereoNetRecipe):
        return kind(corpus, args.seed, args.dispnet or _shipped(DispNet))
    if issubclass(kind, FollowerRecipe):
        return kind(corpus, args.seed, _shipped(DepthNet))
    if issubclass(kind, DepthRecipe) and corpus.unlabelled:
        teacher = load_checkpoint(_shipped(FineDepthNet), FineDepthNet)
        corpus = replace(corpus, unlabelled=model_labelled(corpus.unlabelled, teacher))
    return kind(corpus, args.seed)


def _train(args: argparse.Namespace, team: Team) -> None:
    torch.manual_seed(args.seed)
    corpus, held_out = _corpus(args), list[Pair]()
    if is_depth := issubclass(RECIPES[args.recipe], DepthRecipe):
        corpus, held_out = hold_out(corpus)
    recipe = _recipe(args, corpus)
    init = _shipped(recipe.architecture) if args.init == "shipped" else args.init and Path(args.init)
    steps = None if args.minutes else args.steps or recipe.steps
    settings = Settings(
        minutes=math.inf if steps else args.minutes or _MINUTES,
        steps=steps or math.inf,
        batch_size=args.batch_size,
        team=team,
        init=init,
        beat_init=args.beat_init,
        bfloat16=not args.float32,
        compiled=args.compile,
        workers=args.workers,
        seed=args.seed,
        calibration=zlib.crc32(b"".join(map(Path.read_bytes, args.calibration))) if args.calibration else None,
    )
    folder = args.out or Path("runs", args.recipe)
    Run(recipe, recipe.new_model(args.width, init), folder, settings).train()
    if team.leads:
        print(f"The best weights are in {(best := folder / 'best.safetensors')}")
        if held_out:
            checkpoints = init or _shipped(recipe.architecture), best
            print(compare(held_out, *(load_checkpoint(path, recipe.architecture) for path in checkpoints)))
        elif is_depth and corpus.unlabelled:
            print(f"Whether that helped on your unlabelled pairs was not measured: it takes {FEWEST_PAIRS} or more")


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    try:
        if args.device.startswith("cuda") and not torch.cuda.is_available():
            raise ValueError(f"PyTorch {torch.__version__} sees no GPU; use --device cpu, or install a CUDA build")
        with join_team(args.device) as team:
            _train(args, team)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from the last save.")


if __name__ == "__main__":
    main()
