"""A bundle: a folder of what was learned, as ONNX graphs and checkpoints. Needs no PyTorch."""

import gzip
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from calibration.atomic import write_together
from export.bundle import BundleError
from export.format.catalogue import OPTIONAL_ROLES, Model
from export.format.installed import installed_graph, installed_parts
from export.format.manifest import MANIFEST, Manifest, read_manifest
from export.format.spec import PartSpec, Precision

SHIPPED = Path(__file__).parents[1] / "shipped"
CHOICES = "auto", "fp32", "fp16", "int8"


@dataclass(frozen=True)
class Bundle:
    """`parts` has the models' own, those of the shipped models that it borrows, and all that have learned nothing."""

    folder: Path
    parts: dict[str, PartSpec]
    sha256: dict[str, str]  # file name: digest
    provenance: dict[str, Any]  # a model's key: how it was trained
    models: Sequence[Model]
    choice: str = "auto"  # the precision that it is to be run in
    lender: "Bundle | None" = None  # the shipped models, for the optional roles that it has no model for

    @classmethod
    def open(cls, folder: Path | str = SHIPPED) -> "Bundle":
        models, parts, sha256, provenance = read_manifest(Path(folder))
        return cls(Path(folder), parts | installed_parts(), sha256, provenance, models)._completed()

    def _completed(self) -> "Bundle":
        lacking = set(OPTIONAL_ROLES).difference(model.role for model in self.models)
        if not lacking or self.folder == SHIPPED:
            return self
        shipped = Bundle.open()
        lent = [model for model in shipped.models if model.role in lacking]
        parts = {name: shipped.parts[name] for model in lent for name in model.parts}
        return replace(self, parts=self.parts | parts, lender=replace(shipped, parts=parts, models=lent))

    def owner(self, part: str) -> "Bundle":
        """The bundle whose folder holds `part`: this one, unless it is borrowed."""
        return self.lender if self.lender and part in self.lender.parts else self

    @classmethod
    def create(
        cls,
        folder: Path,
        parts: dict[str, PartSpec],
        files: Mapping[str, bytes],
        provenance: dict[str, Any],
        models: Sequence[Model],
    ) -> "Bundle":
        """Write a bundle in place of any that is in `folder`, whose other files stay."""
        digests = {name: hashlib.sha256(contents).hexdigest() for name, contents in files.items()}
        files = {**files, MANIFEST: Manifest(tuple(models), parts, digests, provenance).encode()}
        stale = _graph_files(folder).difference(files)
        folder.mkdir(parents=True, exist_ok=True)
        write_together({folder / name: contents for name, contents in files.items()})
        for name in stale:
            (folder / name).unlink()
        return cls(folder, parts | installed_parts(), digests, provenance, models)._completed()

    def model(self, role: str, quality: str) -> Model:
        """The model of that quality, or else the one that the bundle was exported with, or else the shipped one."""
        held = [model for model in (*self.models, *(self.lender.models if self.lender else ())) if model.role == role]
        return next((model for model in held if model.name == quality), held[0])

    def detail(self, depth: Model) -> Model | None:
        """The model that runs beside `depth` on an enlarged frame, if there is one."""
        return next((model for model in self.models if (model.role, model.name) == ("detail", depth.name)), None)

    def read(self, name: str) -> bytes:
        """The contents of one of the bundle's files, checked against the manifest."""
        path = self.folder / name
        try:
            contents = path.read_bytes()
        except OSError as error:
            raise BundleError(f"cannot read {path}: {error.strerror}; export the bundle again") from error
        if hashlib.sha256(contents).hexdigest() != self.sha256.get(name):
            raise BundleError(f"{path} is damaged or was changed; export the bundle again")
        return contents

    def checkpoint(self, part: str) -> Path | None:
        name = self.parts[part].checkpoint
        return self.owner(part).folder / name if name else None

    def graph(self, part: str, precision: Precision = "fp32") -> bytes:
        """A part's ONNX graph, with its sizes free. An unlearned part has only the one, in FP32."""
        spec = self.parts[part]
        if not spec.learned:
            return installed_graph(part)
        if (owner := self.owner(part)) is not self:
            return owner.graph(part, precision)
        if precision not in (*spec.graphs, "fp16"):
            raise BundleError(f"{self.folder} has no {precision} graph of {part}; export it with --ranges")
        if spec.form == "format 2" and spec.checkpoint:
            from export.format.rebuild import rebuild  # these import onnx, which the CPU can often start without

            return rebuild(spec.kind, self.read(spec.checkpoint), precision, partial(self._stored, spec))
        return self._stored(spec, precision)

    def _stored(self, spec: PartSpec, precision: Precision) -> bytes:
        """An FP16 graph that is not stored is derived from the FP32 one."""
        if precision not in spec.graphs:
            from export.passes.fp16 import to_fp16

            return to_fp16(self._stored(spec, "fp32"))
        name = spec.graphs[precision]
        graph = gzip.decompress(self.read(name)) if name.endswith(".gz") else self.read(name)
        if spec.form == "hollow" and spec.checkpoint and name == spec.graphs["fp32"]:
            from export.format.hollow import fill

            return fill(graph, self.read(spec.checkpoint))
        return graph

    def in_precision(self, choice: str) -> "Bundle":
        """`choice` is one of `CHOICES`."""
        return replace(self, choice=choice)

    def check_precision(self, on_gpu: bool) -> None:
        wanted, own = "int8" if on_gpu else "uint8", [name for model in self.models for name in model.parts]
        if self.choice == "int8" and not any(wanted in self.parts[name].graphs for name in own):
            raise BundleError(
                f"{self.folder} has no INT8 graphs for this device; make them with `python -m calibration ranges`, "
                "and then `python -m export --ranges`"
            )

    def gpu_precision(self, part: str) -> Precision:
        """A network runs in FP16, unless another was chosen and is there. Unlearned parts hold coordinates: FP32."""
        spec = self.parts[part]
        if self.choice == "fp32" or not spec.learned:
            return "fp32"
        return "int8" if self.choice == "int8" and "int8" in spec.graphs else "fp16"

    def cpu_precision(self, part: str, fast_int8: bool) -> Precision:
        """On a CPU the default is FP32, unless the part prefers INT8 and the processor is fast at that."""
        spec = self.parts[part]
        if self.choice == "int8" or (self.choice == "auto" and fast_int8 and spec.prefers_int8):
            return "uint8" if "uint8" in spec.graphs else "fp32"
        return "fp16" if self.choice == "fp16" and spec.learned else "fp32"


def _graph_files(folder: Path) -> set[str]:
    """Those of the bundle in `folder`, if it holds one."""
    try:
        return {path.name for path in folder.glob("*.onnx*")}.intersection(read_manifest(folder).sha256)
    except BundleError:
        return set()
