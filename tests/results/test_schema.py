"""The archive's schema holds still: docs/archive-schema.txt is the format."""

import json
import zipfile
from pathlib import Path

import scvstats
from scvstats._results.archive import VERSION
from scvstats._results.records import schema

ROOT = Path(__file__).parents[2]


def written_schema():
    title, *lines = (ROOT / "docs/archive-schema.txt").read_text().split("\n\n")
    records = (line.split(":") for line in lines)
    return title, {name: fields.split() for name, fields in records}


def records_in(path):
    found = []

    def note(node):
        found.extend([node] if "record" in node else [])
        return node

    json.loads(zipfile.ZipFile(path).read("result.json"), object_hook=note)
    return found


def test_the_records_are_those_written_down():
    assert written_schema() == (f"Format {VERSION}", schema())


def test_the_savers_workers_and_progress_stay_behind(table, tmp_path):
    scvstats.penalized("y ~ .", table, n_jobs=2, progress=True).save(tmp_path / "fit")
    fields = {name for record in records_in(tmp_path / "fit") for name in record["fields"]}
    assert "seed" in fields
    assert not fields & {"n_jobs", "progress"}
