#!/usr/bin/env python3
"""Makes the fixtures in this folder: make.py PROGRAM, where PROGRAM is retrodict 0.1.0."""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from fields import HERE, fields_written, run

METHODS = """auto mle map laplace grid importance smc flow metropolis pcn mala nuts uki eki es-mda
    aldi gmki vi gmvi svgd"""


def fields_by_methods(program: str, scratch: Path) -> dict[str, list[str]]:
    """Each field once, under the methods that write it."""
    writers = defaultdict(list)
    for method in METHODS.split():
        for field in fields_written(program, method, scratch / method):
            writers[field].append(method)
    fields = defaultdict(list)
    for field, methods in sorted(writers.items()):
        fields[" ".join(methods)].append(field)
    return fields


def main(program: str) -> None:
    run(program, HERE / "curve.toml", HERE / "results")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(program, HERE / "simulator.toml", scratch)
        shutil.copy(scratch / "store.sqlite", HERE)
        fields = fields_by_methods(program, scratch)
    (HERE / "summary-fields.json").write_text(json.dumps(fields, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
