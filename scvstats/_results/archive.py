"""The saved form of a result: a zip file of one JSON document and plain ``.npy`` arrays.

Records are known by the names in ``_RECORDS``, never by module or class, and nothing is
unpickled. The names of records and of their fields are the format: to change one, raise
``VERSION`` and convert older documents in ``read``.
"""

import dataclasses
import json
import os
import pickle
import pkgutil
import uuid
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from scvstats._core.multisplit import SplitTests
from scvstats._core.parallel import Runner
from scvstats._core.resample import Sample
from scvstats._core.terms import TermModel
from scvstats._formula.blueprint import Block, Blueprint, ColumnType, Variable
from scvstats._formula.namespace import Imported
from scvstats._formula.tokens import Expression
from scvstats._results.labels import pack_index, unpack_index
from scvstats._scores import NormalScores, Scoring
from scvstats.exceptions import ScvstatsError

VERSION = 1

Record = TypeVar("Record")

_DOCUMENT = "result.json"
_RECORDS: dict[str, Any] = {
    "block": Block,
    "blueprint": Blueprint,
    "column_type": ColumnType,
    "expression": Expression,
    "imported": Imported,
    "normal_scores": NormalScores,
    "runner": Runner,
    "scoring": Scoring,
    "sample": Sample,
    "split_tests": SplitTests,
    "term_model": TermModel,
    "variable": Variable,
}


def saved_as(name: str) -> Callable[[type[Record]], type[Record]]:
    """Give a dataclass its name in archives."""

    def register(cls: type[Record]) -> type[Record]:
        _RECORDS[name] = cls
        return cls

    return register


def write(result: Any, path: str | os.PathLike[str]) -> None:
    """Replace ``path`` in one step, so that a failure leaves an earlier file as it was."""
    arrays: list[Any] = []
    document = {"format": "scvstats", "version": VERSION, "result": _encode(result, arrays)}
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_DOCUMENT, json.dumps(document))
                for number, array in enumerate(arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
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
                document = json.loads(archive.read(_DOCUMENT))
                if document["version"] <= VERSION:
                    return _decode(document["result"], archive)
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


def _encode(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encode(each, arrays) for each in value]
    if isinstance(value, tuple | range | set | frozenset):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"pairs": _encode([list(pair) for pair in value.items()], arrays)}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, pd.Index):
        return {"index": _encode(pack_index(value), arrays)}
    for name, cls in _RECORDS.items():
        if type(value) is cls:
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(cls)}
            return {"record": name, "fields": {k: _encode(v, arrays) for k, v in fields.items()}}
    if callable(value):
        return _encode(_as_imported(value), arrays)
    raise ScvstatsError(
        f"The formula uses a variable of type {type(value).__name__}, which cannot be saved. Use "
        "numbers, text, lists, dicts or NumPy arrays, or compute the column beforehand."
    )


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case list():
            return [_decode(each, archive) for each in node]
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"pairs": pairs}:
            return dict(_decode(pairs, archive))
        case {"array": number}:
            with archive.open(f"{number}.npy") as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        case {"index": packed}:
            return unpack_index(_decode(packed, archive))
        case {"record": name, "fields": fields}:
            return _RECORDS[name](**{k: _decode(v, archive) for k, v in fields.items()})
    return node


def _as_imported(function: Any) -> Imported:
    name = getattr(function, "__qualname__", getattr(function, "__name__", repr(function)))
    try:
        module = pickle.whichmodule(function, name)  # type: ignore[attr-defined]
        if module != "__main__" and pkgutil.resolve_name(f"{module}:{name}") is function:
            return Imported(f"{module}:{name}")
    except (AttributeError, ImportError, ValueError, pickle.PicklingError):
        pass
    raise ScvstatsError(
        f"The formula uses the function {name!r}, which another process could not import. Move "
        "it to a module of its own, or compute the column beforehand."
    )
