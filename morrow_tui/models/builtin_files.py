"""The built-in encoder's files: fetched once, at a pinned revision, and checked."""

import io
import logging
import os
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.paths import cache_dir, make_private_dir
from morrow_tui.common.progress import Progress
from morrow_tui.common.text import one_line

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_SIZE_AND_SHA256 = {
    "tokenizer.json": (711661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    "onnx/model.onnx": (90387606, "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
}


def builtin_folder() -> Path:
    return cache_dir() / "all-MiniLM-L6-v2"


def missing_files() -> list[str]:
    """Files that are absent or cut short."""
    folder = builtin_folder()
    return [
        name
        for name, (size, _) in _SIZE_AND_SHA256.items()
        if not (folder / name).is_file() or (folder / name).stat().st_size != size
    ]


def download_builtin(progress: Progress) -> None:
    from filelock import FileLock

    folder = builtin_folder()
    try:
        make_private_dir(folder.parent)
        with FileLock(folder.with_suffix(".lock")):
            for name in missing_files():
                (folder / name).unlink(missing_ok=True)
                _verify(_fetch(name, folder, progress), _SIZE_AND_SHA256[name][1])
    except EncoderError:
        raise
    except Exception as error:  # The hub client lets its transport's errors through.
        raise EncoderError(
            f"Cannot download the encoder {REPOSITORY} to {folder} ({one_line(str(error), 120)}). "
            'Check the network and the disk, or set encoder = "folder:PATH" to a copy that you have.'
        ) from None


def _fetch(name: str, folder: Path, progress: Progress) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RevisionNotFoundError
    from huggingface_hub.utils.tqdm import tqdm

    # Its warnings would be drawn over the app.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    size = _SIZE_AND_SHA256[name][0]

    class Relay(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *args: Any, **options: Any) -> None:
            progress("Downloading the encoder", min(int(self.n), size), size)

    try:
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, tqdm_class=Relay))
    except RevisionNotFoundError:
        # A mirror may offer only the main branch. The hash still pins the content.
        return Path(hf_hub_download(REPOSITORY, name, local_dir=folder, tqdm_class=Relay))


def _verify(path: Path, expected: str) -> None:
    import hashlib

    with path.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == expected
    if not intact:
        path.unlink()
        raise EncoderError(f"The download of {path.name} was damaged and has been removed. Try again.")
