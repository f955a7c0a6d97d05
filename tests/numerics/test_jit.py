"""Kernels call kernels of other files, so their cache must notice an edit to any of those."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from scvstats._numerics import jit

HEAD = "from package.numerics.jit import kernel\n"
CALLER = "from package.inner_kernels import inner\n@kernel\ndef outer():\n    return inner()\n"
RUN = "from package.kernels import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def test_the_cache_serves_until_a_callee_changes(tmp_path):
    package = tmp_path / "package"
    (package / "numerics").mkdir(parents=True)
    shutil.copy(jit.__file__, package / "numerics")
    (package / "kernels.py").write_text(HEAD + CALLER)

    def value_and_hits(value):
        callee = f"@kernel\ndef inner():\n    return {value}\n"
        (package / "inner_kernels.py").write_text(HEAD + callee)
        return subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=tmp_path).split()

    assert value_and_hits(1) == [b"1", b"0"]
    assert value_and_hits(1) == [b"1", b"1"]
    assert value_and_hits(2) == [b"2", b"0"]


def test_kernels_use_only_what_the_checksum_covers():
    sources = {
        path: path.read_text("utf-8") for path in Path(jit.__file__).parents[1].rglob("*.py")
    }
    kernels = {path: text for path, text in sources.items() if "\n@kernel" in text}
    imported = re.findall(r"from scvstats\S*\.(\w+) import", "".join(kernels.values()))
    names = {*imported, *(path.stem for path in kernels)}
    assert {name for name in names if "kernel" not in name} == {"_arrays", "jit", "tolerances"}
