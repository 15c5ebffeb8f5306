"""Stored files: written whole or not at all, never over a stranger's file, and versioned."""

import contextlib
import hashlib
import itertools
import json
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

# Lists, by kind of result, the files in a folder that Wakeline wrote and so may replace.
MANIFEST = ".wakeline.json"


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    with _scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextlib.contextmanager
def output_folder(folder: Path, kind: str) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block succeeds.

    They replace an earlier result of the same `kind`. No other file is touched.
    """
    with _scratch_folder(folder) as scratch:
        yield scratch
        names = sorted(path.name for path in scratch.iterdir())
        check_output(folder, kind, *names)
        files, digests = _manifest(folder)
        outdated = {name for name in files.get(kind, []) if _is_ours(folder, kind, name)} - set(names)
        digests = {name: digest for name, digest in digests.items() if name not in files.get(kind, [])}
        # Another kind of result may have had these names, before the user deleted its files.
        files = {each: [name for name in listed if name not in names] for each, listed in files.items()}
        # Claimed first, so that an interrupt between two moves leaves files that a rerun may replace.
        _write_manifest(folder, files | {kind: sorted({*names, *outdated})}, digests)
        for name in names:
            digests[name] = _digest(scratch / name)
            (scratch / name).replace(folder / name)
        for path in folder.iterdir():
            if path.name in outdated:
                path.unlink()
        _write_manifest(folder, files | {kind: names}, digests)


def check_output(folder: Path, kind: str, *names: str) -> None:
    """Refuse a folder where writing these files would destroy something. Call it before long work."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the output needs a folder")
    for name in names:
        if (folder / name).exists() and not _is_ours(folder, kind, name):
            raise InputError(
                f"{folder / name} would be overwritten, and is not as an earlier Wakeline {kind} left it: "
                "move it, or choose another output folder"
            )


def unused_folder(name: str) -> Path:
    """A default output folder that holds no earlier result: results/NAME, then results/NAME-2, ..."""
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    folders = (Path("results", each) for each in itertools.chain([name], numbered))
    return next(folder for folder in folders if not folder.exists())


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """Read a stored JSON file, whose `format` number must be one that this version knows."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path} is not a Wakeline file: it has no format number")
    if content["format"] > newest_format:
        raise InputError(
            f"{path} has format {content['format']}, and this version reads up to {newest_format}: "
            "upgrade Wakeline"
        )
    return content


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Read a stored .npz file. Doing so runs no code."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {error}") from error


@contextlib.contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    # Inside the destination, since a rename is atomic only within one file system.
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".wakeline-") as scratch:
        yield Path(scratch)


def _is_ours(folder: Path, kind: str, name: str) -> bool:
    """Whether we wrote a file for this kind of result, and nobody has edited it since."""
    files, digests = _manifest(folder)
    if name not in files.get(kind, []) or not (folder / name).is_file():
        return False
    return name not in digests or digests[name] == _digest(folder / name)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(folder: Path) -> tuple[dict[str, list[str]], dict[str, str]]:
    content = read_json(folder / MANIFEST, 1) if (folder / MANIFEST).exists() else {}
    return content.get("files", {}), content.get("sha256", {})


def _write_manifest(folder: Path, files: dict[str, list[str]], digests: dict[str, str]) -> None:
    with atomic_file(folder / MANIFEST) as path:
        write_json(path, {"format": 1, "files": files, "sha256": digests})
