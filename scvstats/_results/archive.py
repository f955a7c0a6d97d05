"""The saved form of a result: a zip file of one JSON document and plain ``.npy`` arrays."""

import io
import json
import os
import shutil
import uuid
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scvstats._results.records import decode, encode
from scvstats._results.upgrades import STEPS
from scvstats.exceptions import ScvstatsError

VERSION = len(STEPS) + 1

_DOCUMENT = "result.json"
_LARGE_WRITE = 2**23  # Bytes. NumPy writes a large array in pieces of twice that.


class _SyncedFile(io.BufferedWriter):
    """A file whose large pieces go to disk as they come, since one long wait is deaf to Ctrl-C."""

    def write(self, piece: Any, /) -> int:
        size = super().write(piece)
        if size >= _LARGE_WRITE:
            self.sync()
        return size

    def sync(self) -> None:
        self.flush()
        os.fsync(self.fileno())


def write(result: Any, path: str | os.PathLike[str]) -> None:
    """Replace ``path`` in one step, so that a failure leaves an earlier file as it was."""
    arrays: list[Any] = []

    def set_aside(array: Any) -> dict[str, int]:
        arrays.append(array)
        return {"array": len(arrays) - 1}

    document = {"format": "scvstats", "version": VERSION, "result": encode(result)}
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{str(path)!r} cannot be saved, since its folder does not exist.")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with _SyncedFile(io.FileIO(draft, "x")) as file:
            if target.exists():
                shutil.copymode(target, draft)
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_DOCUMENT, json.dumps(document, default=set_aside))
                for number, array in enumerate(arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.sync()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Any:
    """The record in an archive."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # A checksum is compared only at a member's end, which a damaged header can hide.
                if archive.testzip() is not None:
                    raise zipfile.BadZipFile("a checksum does not match")
                document = json.loads(archive.read(_DOCUMENT), object_hook=partial(_fetch, archive))
            if document["version"] <= VERSION:
                for step in STEPS[document["version"] - 1 :]:
                    step(document["result"])
                return decode(document["result"])
        except MemoryError:
            raise
        except Exception as error:
            raise ScvstatsError(
                f"{str(path)!r} is damaged, or is not a result saved by scvstats ({error}). "
                "Restore it from a copy, or fit and save again."
            ) from error
    raise ScvstatsError(
        f"{str(path)!r} was saved by a newer scvstats (format version {document['version']}; this "
        f"one reads up to {VERSION}). Upgrade scvstats to open it."
    )


def _fetch(archive: zipfile.ZipFile, node: dict[str, Any]) -> Any:
    if list(node) != ["array"]:
        return node
    with archive.open(f"{node['array']}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)
