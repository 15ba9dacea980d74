"""The resumable training loop that every recipe runs in."""

import io
import json
import math
import pickle
import time
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from calibration.atomic import write_atomically
from train.batches import Batches
from train.checkpoint import restore, save_checkpoint
from train.recipes.recipe import Recipe
from train.team import Team

STATE_VERSION = 2
_BAR = "{l_bar}{bar}| {remaining} left{postfix}"


@dataclass(frozen=True)
class Settings:
    """The run ends at `minutes` or `steps`, whichever comes first, counted over all its restarts."""

    minutes: float = math.inf
    steps: float = math.inf
    batch_size: int | None = None  # over the whole team
    team: Team = field(default_factory=Team)
    init: Path | None = None  # the checkpoint that the model came from
    beat_init: bool = False  # whether it competes for the best weights even with no real pairs to judge by
    bfloat16: bool = True
    compiled: bool = False
    workers: int = 0
    seed: int = 0
    calibration: int | None = None  # a checksum of the rig that rectifies the corpus
    save_every_s: float = 120


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best: float = math.inf

    def share_of(self, settings: Settings) -> float:
        return max(self.seconds / 60 / settings.minutes, self.step / settings.steps)


class _Objective(nn.Module):
    """The recipe's loss as a module, since gradients are shared only for what one `forward` computes."""

    def __init__(self, recipe: Recipe, model: nn.Module) -> None:
        super().__init__()
        self.recipe, self.model = recipe, model

    def forward(self, batch: list[Tensor], progress: float) -> Tensor:
        return self.recipe.loss(self.model, batch, progress)


def _origin(recipe: Recipe, settings: Settings) -> dict[str, Any]:
    """What a run's log and checkpoints speak for, and so what must be the same when it resumes."""
    corpus = recipe.corpus
    scored = [zlib.crc32(np.ascontiguousarray(pair.frames).data) for pair in corpus.validation]
    return {
        "recipe": type(recipe).__name__,
        "--seed": settings.seed,
        "--init": zlib.crc32(settings.init.read_bytes()) if settings.init else None,
        "--data": [len(corpus.photos), len(corpus.training), len(corpus.unlabelled), *scored],
        "--calibration": settings.calibration,
    }


class Run:
    """Trains `model` in `folder`, from where any earlier run there stopped.

    The folder gets `best.safetensors`, `log.jsonl` and the `state.pt` to resume from.
    """

    def __init__(self, recipe: Recipe, model: nn.Module, folder: Path, settings: Settings) -> None:
        self.recipe, self.folder, self.settings = recipe, folder, settings
        self.team = team = settings.team
        self.model = model.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        size = math.ceil((settings.batch_size or recipe.batch_size) / team.size) * team.size
        self.batches = Batches(recipe, size, settings.seed, team)
        self.optimizers = recipe.optimizers(model)
        self.progress, self._origin = Progress(), _origin(recipe, settings)
        self._rate = recipe.fine_tuning_rate if settings.init else 1.0
        if (folder / "state.pt").exists():
            self._resume()
        if settings.compiled:
            model.compile()
        self._objective = team.share(_Objective(recipe, model))
        folder.mkdir(parents=True, exist_ok=True)

    def train(self) -> None:
        loader = self.batches.starting_at(self.progress.step, self.settings.workers)
        guarded = self.settings.beat_init or (self._rate < 1 and self.recipe.corpus.validation)
        clock = saved = time.monotonic()
        done = min(self.progress.share_of(self.settings), 1)
        with tqdm(total=1, initial=done, bar_format=_BAR, mininterval=1, disable=not self.team.leads) as bar:
            if self.team.leads and self.progress.step == 0 and guarded:
                bar.write(self._save())  # so that fine-tuning never gives weights that are worse than its start
            for batch in loader:
                if self.progress.share_of(self.settings) >= 1:
                    break
                loss = self._step([tensor.to(self.team.device, non_blocking=True) for tensor in batch])
                now = time.monotonic()
                self.progress.step += 1
                self.progress.seconds += self.team.agree(now - clock)
                clock = now
                bar.set_postfix(step=self.progress.step, loss=f"{loss:.3f}", refresh=False)
                bar.update(min(self.progress.share_of(self.settings), 1) - bar.n)
                if self.team.leads and now - saved > self.settings.save_every_s:
                    bar.write(self._save())
                    saved = now
            if self.team.leads:
                bar.write(self._save())

    def _step(self, batch: list[Tensor]) -> float:
        spent = self.progress.share_of(self.settings)
        self.model.train().zero_grad()
        with torch.autocast(batch[0].device.type, torch.bfloat16, self.settings.bfloat16):
            loss = self._objective(batch, spent)
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.max_gradient).isfinite():
            raise ValueError(f"the gradient is not finite at step {self.progress.step}; the last save is intact")
        rate = self._rate * self.recipe.rate(self.progress.step, spent)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate * optimizer.defaults["lr"]
            optimizer.step()
        return loss.item()

    def _save(self) -> str:
        """Validate, keep the weights if they are the best so far, and save the state. Returns the log's new line."""
        with torch.no_grad(), torch.compiler.set_stance("force_eager"):
            errors = self.recipe.validate(self.model.eval())
        corpus = self.recipe.corpus
        record: dict[str, Any] = {
            "recipe": type(self.recipe).__name__,
            "steps": self.progress.step,
            "batch_size": self.batches.size,
            "minutes": round(self.progress.seconds / 60, 1),
            "device": self.team.device,
            "photos": len(corpus.photos),
            "real_pairs": len(corpus.training),
            "unlabelled_pairs": len(corpus.unlabelled),
            "validation": {name: round(value, 3) for name, value in errors.items()},
        }
        if (score := next(iter(errors.values()))) < self.progress.best:
            self.progress.best = score
            save_checkpoint(self.folder / "best.safetensors", self.recipe.product(self.model), record)
        state = {
            "format_version": STATE_VERSION,
            "origin": self._origin,
            "model": self.model.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "progress": asdict(self.progress),
        }
        torch.save(state, contents := io.BytesIO())
        write_atomically(self.folder / "state.pt", contents.getvalue())
        with (self.folder / "log.jsonl").open("a") as log:
            print(line := json.dumps(record), file=log)
        return line

    def _resume(self) -> None:
        try:
            state = torch.load(self.folder / "state.pt", self.team.device, weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise ValueError(f"{self.folder / 'state.pt'} is damaged; delete it, or choose another --out") from error
        if state["format_version"] != STATE_VERSION:
            raise ValueError(f"{self.folder} holds a run of another release; choose another --out")
        if changed := [name for name, value in self._origin.items() if state["origin"].get(name, value) != value]:
            raise ValueError(f"{self.folder} holds a run with another {' and '.join(changed)}; choose another --out")
        restore(self.model, state["model"], self.folder)
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self.progress = Progress(**state["progress"])
