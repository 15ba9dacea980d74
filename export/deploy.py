"""A bundle for deployment, from the shipped models, the user's checkpoints or their ONNX files."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from export.bundle import BundleError
from export.format.bundle import Bundle
from export.format.catalogue import IMPORTED_DEPTH, IMPORTED_RETOUCHER, QUALITIES, ROLES, Model
from export.format.draft import Draft
from export.format.spec import Precision
from export.imported.depth import add_imported_depth
from export.imported.inpainting import add_imported_retoucher

_IMPORTED = {"depth": IMPORTED_DEPTH, "inpaint": IMPORTED_RETOUCHER}


def export_bundle(folder: Path, choices: Mapping[str, str | Path]) -> Bundle:
    """`choices` gives a role a shipped model's name, or a file. Any other gets its real-time models, of each quality.

    Nothing is written until every model has passed its checks.
    """
    shipped, draft = Bundle.open(), Draft()
    for model, file in _sources(shipped, choices).items():
        if file is None:
            _add_shipped(draft, shipped, model)
        elif model == IMPORTED_DEPTH:
            add_imported_depth(draft, file)
        elif model == IMPORTED_RETOUCHER:
            add_imported_retoucher(draft, file)
        else:
            from export.writer import add_checkpoint  # imports PyTorch

            add_checkpoint(draft, model, file)
    return draft.write(folder)


def _sources(shipped: Bundle, choices: Mapping[str, str | Path]) -> dict[Model, Path | None]:
    """The file of each model that is asked for, unless it is shipped."""
    sources: dict[Model, Path | None] = {}
    for role in ROLES:
        if isinstance(choice := choices.get(role), Path):
            sources[model := _model_in(choice, role)] = choice
            if model.role == role:
                continue
            choice = None  # a retoucher works on what the shipped models have painted
        names = [choice] if choice else QUALITIES
        sources |= {model: None for model in shipped.models if model.role == role and model.name in names}
    if ROLES["depth"]["best"] not in sources:
        if "detail" in choices:
            raise BundleError("--detail is the second pass of the `best` depth model; drop it, or use --depth best")
        sources.pop(ROLES["detail"]["best"], None)
    return sources


def _model_in(file: Path, role: str) -> Model:
    if file.suffix.lower() == ".onnx":
        if role not in _IMPORTED:
            raise BundleError(f"--{role} takes a checkpoint, and not an ONNX file such as {file}")
        return _IMPORTED[role]
    if not all(map(find_spec, ("torch", "onnxscript"))):
        raise BundleError("exporting a checkpoint needs PyTorch; install stereofill's `train` extra")
    from train.checkpoint import read_record

    held, known = read_record(file)["architecture"], {model.architecture: model for model in ROLES[role].values()}
    if held not in known:
        raise BundleError(f"{file} holds a {held}, where --{role} takes a {' or a '.join(known)}")
    return known[held]


def _add_shipped(draft: Draft, shipped: Bundle, model: Model) -> None:
    """With whole graphs, which any runtime can load."""
    draft.add(model, shipped.provenance[model.key], shipped.read(model.checkpoint))
    for name in model.parts:
        spec = shipped.parts[name]
        precisions: list[Precision] = ["fp32", "fp16", "uint8"] if spec.prefers_int8 else ["fp32", "fp16"]
        draft.put(name, spec, {precision: shipped.graph(name, precision) for precision in precisions})
