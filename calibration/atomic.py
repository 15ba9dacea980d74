"""Writing a file so that no reader, and no crash, ever leaves half of it."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, contents: bytes) -> None:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with partial.open("xb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
