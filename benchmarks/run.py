"""Print the table of benchmarks: run.py [NAME ...] [--work FOLDER]. Run it on an idle machine."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from common import Missing, Row

NAMES = (
    "network",
    "camera",
    "studio",
    "paper_scale",
    "jobs",
    "grid",
    "growth",
    "bitmaps",
    "regions",
    "start_up",
    "prompts",
    "long_recording",
    "dtw",
    "phrases",
    "live",
    "verdicts",
    "names",
    "commands",
)

HEADER = "| work | product | peer | ratio |\n|---|---|---|---|"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
parser.add_argument("--work", type=Path, help="keep the files here instead of in a temporary folder")
arguments = parser.parse_args()
os.environ["OPENBLAS_NUM_THREADS"] = "1"

with tempfile.TemporaryDirectory() as scratch:
    work = (arguments.work or Path(scratch)).resolve()
    work.mkdir(parents=True, exist_ok=True)
    print(HEADER)
    headlines = []
    for name in arguments.names:
        try:
            for row in importlib.import_module(name).measure(work):
                print(row, flush=True)
                headlines += [row] * row.headline
        except Missing as missing:
            print(row := Row(name, f"not run: needs {missing}"))
            headlines.append(row)
    if headlines:
        print("", "Where a user waits:", "", HEADER, *headlines, sep="\n")
