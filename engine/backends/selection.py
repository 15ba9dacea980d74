"""Choosing a backend."""

import logging
from importlib import import_module

from engine.backends.cpu import onnxruntime, torch
from engine.backends.cuda.driver import Gpu, driver_installed
from engine.backends.runner import Runner
from engine.errors import BackendError, InputError
from export.format import contracts
from export.format.bundle import Bundle
from export.format.catalogue import IMPORTED_RETOUCHER

log = logging.getLogger("stereofill")

_ON_GPU = "tensorrt", "torch", "onnxruntime"  # fastest first
_ON_CPU = {"onnxruntime": onnxruntime.create, "torch": torch.create}
_PAPERS = {contracts.SELF_GUIDED, contracts.DISPNET, contracts.STEREO_NET}
BACKENDS = "auto", *_ON_GPU


def needs_the_host(bundle: Bundle, quality: str) -> bool:
    """Whether a paper's network or a retoucher is in use. The host orders those, so their step is not one graph."""
    return IMPORTED_RETOUCHER in bundle.models or any(
        bundle.model(role, quality).kind in _PAPERS for role in ("depth", "inpaint")
    )


def has_modules(bundle: Bundle) -> bool:
    return all(part.checkpoint for part in bundle.parts.values() if part.learned)


def open_runner(backend: str, device: int | str, bundle: Bundle, quality: str = "best") -> Runner:
    """`backend` on GPU number `device` if it can run there, and otherwise on the CPU, where it has one.

    A GPU other than the first was asked for by number, so the CPU never stands in for it. `quality` is a GPU's.
    """
    if backend not in BACKENDS:
        raise InputError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")
    if device != "cpu" and not (isinstance(device, int) and device >= 0):
        raise InputError(f'device must be the number of a GPU, or "cpu", not {device!r}')
    if backend == "torch" and bundle.choice != "auto":
        raise InputError("the torch backend runs modules and not graphs, so its precision must be auto")
    if backend == "torch" and not has_modules(bundle):
        raise InputError("the torch backend runs modules, and a model that came as ONNX has none; use another backend")
    automatic = [name for name in _ON_GPU if name != "torch" or (bundle.choice == "auto" and has_modules(bundle))]
    obstacles = []
    for name in () if device == "cpu" else automatic if backend == "auto" else (backend,):
        try:
            runner = _on_gpu(name, int(device), bundle, quality)
        except BackendError as error:
            obstacles.append(str(error))
        else:
            log.info("backend: %s", runner.name)
            return runner
    reason = "; ".join(dict.fromkeys(obstacles))
    on_cpu = _ON_CPU.get("onnxruntime" if backend == "auto" else backend)
    if on_cpu is None or device not in (0, "cpu"):
        cause = reason or "it needs an NVIDIA GPU"
        raise BackendError(f"backend {backend} cannot run on device {device}: {cause}; onnxruntime runs on the CPU")
    runner = on_cpu(bundle)
    level = logging.WARNING if reason and driver_installed() else logging.INFO
    log.log(level, "backend: %s%s", runner.name, f" ({reason})" if reason else "")
    return runner


def _on_gpu(backend: str, ordinal: int, bundle: Bundle, quality: str) -> Runner:
    gpu = Gpu.open(ordinal)
    # These import onnx, which the CPU path starts without.
    from engine.backends.cuda.device import Device
    from engine.backends.cuda.library import try_convolution
    from engine.backends.cuda.partwise import PartwiseRunner
    from engine.backends.cuda.runner import CudaRunner

    bundle.check_precision(on_gpu=True)
    try:
        module = import_module(f"engine.backends.cuda.{backend}")
    except ImportError as error:
        raise BackendError(
            f"{backend} needs {error.name}: pip install '.[train,cuda]' in stereofill's folder"
        ) from error
    device = Device(gpu)
    try_convolution(device, library := module.Library(device, bundle), bundle)
    return (PartwiseRunner if needs_the_host(bundle, quality) else CudaRunner)(device, library, bundle)
