"""A two-picture stereo model as a bundle's depth model.

An ONNX file does not say how its pictures are scaled, which output is the disparity, or what its sign and its unit
are. So the model is run on a generated pair of known disparity, in every way that is in use, and the best one is kept.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto

from export.bundle import BundleError
from export.format.catalogue import IMPORTED_DEPTH
from export.format.contracts import LEFT_DEPTH_MULTIPLE
from export.format.draft import Draft
from export.imported.adapters import SCALINGS, after, before, wrap
from export.imported.loading import Picture, load, pictures
from export.imported.running import run, session
from train.data.scenes import Pair, random_scene, render

log = logging.getLogger("stereofill")

_SIZES = np.array([[4, 5], [3, 7]]) * LEFT_DEPTH_MULTIPLE  # where they are free: to search at, and to check at
_RANGE, _MAX_RANGE_PX = 1 / 10, 48  # of the pair's disparities: a share of its width, and what any model can find
_RIGHT_PX, _QUORUM = 2, 0.6  # a convention must give this share of the pixels within that many
_SEED = 3


class _Trial(NamedTuple):
    error: float
    share: float  # of the pixels that are right
    scaling: str
    swapped: bool
    output: str
    shape: Sequence[int]  # of that output
    gain: float  # from it to px of the input


def add_imported_depth(draft: Draft, path: Path) -> None:
    """It keeps the precision in which it was exported, on every device."""
    try:
        model = load(path)
        ports = pictures(model)
        fixed = max(picture.size for picture in ports)
        searched, checked = (_pair(np.where(fixed, fixed, free).tolist()) for free in _SIZES)
        best = _best_trial(model, ports, searched)
        size = fixed[0] or "height", fixed[1] or "width"
        first = before(ports, size, SCALINGS[best.scaling], best.swapped)
        graph = wrap(first, model, best.output, after(best.shape, best.gain))
        if _judge(run(session(graph), _feed(checked))["disparity"], checked)[1] < _QUORUM:
            raise BundleError("leaves its size free, but works only at some; export it with a fixed size")
    except BundleError as error:
        raise BundleError(f"{path} {' '.join(str(error).split())}") from error  # on one line
    output = best.output.partition(".")[2]
    convention = f"takes {best.scaling}{', right eye first' * best.swapped}; disparity is {best.gain:g} x {output}"
    log.info("%s %s; %.0f%% of a generated pair is within %d px", path.name, convention, 100 * best.share, _RIGHT_PX)
    draft.add(IMPORTED_DEPTH, {"file": path.name, "convention": convention})
    ((name, spec),) = IMPORTED_DEPTH.contract().items()
    inputs = spec.inputs | {"frames": replace(spec.inputs["frames"], shape=(2, *size, 3))}
    draft.put(name, replace(spec, inputs=inputs), {"fp32": graph, "fp16": graph})


def _best_trial(model: ModelProto, ports: Sequence[Picture], pair: Pair) -> _Trial:
    theirs, share = session(model.SerializeToString()), 0.0
    for swapped in False, True:
        trials = list(_trials(theirs, ports, pair, swapped))
        if good := [trial for trial in trials if trial.share >= _QUORUM]:
            return min(good, key=lambda trial: trial.error)
        share = max([share, *(trial.share for trial in trials)])
    raise BundleError(
        f"does not give the left eye's disparity: on a generated pair, no scaling of its pictures and no sign of any "
        f"output puts more than {share:.0%} of the pixels within {_RIGHT_PX} px, and {_QUORUM:.0%} are needed"
    )


def _trials(theirs: Any, ports: Sequence[Picture], pair: Pair, swapped: bool) -> Iterator[_Trial]:
    size = pair.disparity.shape[1:]
    for scaling in list(SCALINGS)[: 1 if ports[0].element == TensorProto.UINT8 else None]:
        made = run(session(before(ports, size, SCALINGS[scaling], swapped).SerializeToString()), _feed(pair))
        answers = run(theirs, {port.name: made[f"picture_{index}"] for index, port in enumerate(ports)})
        for output, answer in answers.items():
            if np.ndim(answer) < 2:
                continue
            columns = answer.shape[max(np.argsort(answer.shape)[-2:])]
            for sign, unit in product((1, -1), {1, size[1] / columns}):  # a small map may count its own pixels
                feed = {"answer": answer.astype(np.float32), "size": made["size"], "shift": made["shift"]}
                found = run(session(after(answer.shape, sign * unit).SerializeToString()), feed)["disparity"]
                yield _Trial(*_judge(found, pair), scaling, swapped, output, answer.shape, sign * unit)


def _pair(size: Sequence[int]) -> Pair:
    shape = size[0], size[1]
    return render(random_scene(np.random.default_rng(_SEED), shape, min(_RANGE * shape[1], _MAX_RANGE_PX)), shape)


def _feed(pair: Pair) -> dict[str, NDArray[Any]]:
    return {"frames": pair.frames, "lowest": np.zeros(1, np.float32)}


def _judge(found: NDArray[Any], pair: Pair) -> tuple[float, float]:
    """The mean error, in which a wrong pixel counts as `_RIGHT_PX`, and the share of the pixels that are right."""
    errors = np.fmin(np.abs(found - pair.disparity[0]), _RIGHT_PX)
    return float(errors.mean()), float(np.mean(errors < _RIGHT_PX))
