"""Fetching a model from the Hugging Face hub or a folder, and running it on a picture."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from torch import Tensor

from engine.errors import BackendError
from engine.segment.contracts import Picture

log = logging.getLogger("stereofill")

_NEEDED = ["config.json", "preprocessor_config.json", "model.safetensors"]  # never code, and never a pickle
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # the mean and deviation of each colour


def folder_of(name: str | Path) -> Path:
    """A model that was downloaded before is used as it is, with no call to the hub."""
    if Path(name).is_dir():
        return Path(name)
    if isinstance(name, Path) or name.count("/") != 1 or name.startswith(("/", ".", "~")):
        raise BackendError(f"{name} is neither a folder nor the name of a model on the hub, such as owner/model")
    try:
        cached = [try_to_load_from_cache(name, file) for file in _NEEDED]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        size = get_hf_file_metadata(hf_hub_url(name, _NEEDED[-1])).size or 0
        log.warning("Downloading %s from the Hugging Face hub, once: %.0f MB", name, size / 1e6)
        return Path([hf_hub_download(name, file) for file in _NEEDED][-1]).parent
    except Exception as error:  # the hub's client, and the HTTP library under it, have many classes
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        advice = "check the name and the network, or give a folder that holds it"
        raise BackendError(f"cannot download {name} from the Hugging Face hub ({cause}); {advice}") from error


@contextmanager
def loading(name: str | Path, role: str) -> Iterator[None]:
    """Keeps transformers' own reports off the terminal, and makes its failures one line."""
    reports = transformers.logging
    verbosity, had_bars = reports.get_verbosity(), reports.is_progress_bar_enabled()
    reports.set_verbosity_error()
    reports.disable_progress_bar()
    try:
        yield
    except Exception as error:
        raise BackendError(f"cannot load {name} as a {role}: {' '.join(str(error).split())[:300]}") from error
    finally:
        reports.set_verbosity(verbosity)
        if had_bars:
            reports.enable_progress_bar()


def load(kind: Any, folder: Path, gpu: int | None, **options: Any) -> Any:
    """With all its weights, and on that `gpu` if PyTorch can use it."""
    model, report = kind.from_pretrained(folder, use_safetensors=True, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return model.to(f"cuda:{gpu}" if gpu is not None and torch.cuda.is_available() else "cpu").eval()


def as_pixels(picture: Picture, size: tuple[int, int], mean: Any = IMAGENET[0], deviation: Any = IMAGENET[1]) -> Tensor:
    """(1, 3, height, width) for a `size` of (width, height). transformers' own processors would need torchvision."""
    mode = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR
    pixels = (cv2.resize(picture, size, interpolation=mode) / 255 - mean) / deviation
    return torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1)[None]


def run(model: Any, **inputs: Any) -> Any:
    """In bfloat16 where the processor is fast at that."""
    device = model.device
    is_fast = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=is_fast):
        return model(**{name: value.to(device) if torch.is_tensor(value) else value for name, value in inputs.items()})


@contextmanager
def half_the_cores() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(max(min(threads, cv2.getNumberOfCPUs() // 2), 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
