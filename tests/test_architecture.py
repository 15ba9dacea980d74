"""Which package may import which, and what a base install needs."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = "bench", "calibration", "engine", "export", "train"
TORCH_FREE_EXPORT = tuple(
    f"export.{name}" for name in ("bundle", "format", "passes", "engine_cache", "reduction", "tensorrt")
)
WRITING = "calibration.atomic"
ALLOWED = {
    "calibration": (),
    "train": ("calibration",),
    "export": ("train", WRITING),
    "engine": ("calibration", *TORCH_FREE_EXPORT),
    "bench": PACKAGES,
}
ALSO_ALLOWED = {
    "engine/backends/cpu/torch.py": ("export.parts",),
    "engine/backends/cuda/torch.py": ("export.parts",),
    "engine/backends/cuda/self_check.py": ("export.examples",),  # the one generator of inputs
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", PACKAGES)
def test_library_code_imports_only_what_its_package_may(package):
    for path in (ROOT / package).rglob("*.py"):
        name = path.relative_to(ROOT).as_posix()
        if path.name == "__main__.py" or name in ("engine/run.py", "export/renew.py", "train/renew.py"):
            continue
        allowed = package, *ALLOWED[package], *ALSO_ALLOWED.get(name, ())
        if name.replace("/", ".").startswith(TORCH_FREE_EXPORT):
            allowed = *TORCH_FREE_EXPORT, WRITING
        ours = [module for module in imports(path) if module.split(".")[0] in PACKAGES]
        assert [m for m in ours if not f"{m}.".startswith(tuple(f"{a}." for a in allowed))] == [], name


def test_the_engine_the_demo_and_the_builder_need_no_pytorch():
    program = """
import sys
import engine.run, export.__main__
from engine import StereoEngine
from train.data.ball import ball_clip
frames, masks = next(ball_clip(1, (96, 128)))
assert StereoEngine(device="cpu").process(*frames, masks[0]).right_mask.any()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
