"""Print the table of benchmarks: run.py [NAME ...] [--work FOLDER]. Run it on an idle machine."""

import argparse
import importlib
import os
import tempfile
from dataclasses import astuple
from pathlib import Path

from common import Missing

NAMES = (
    "grid",
    "paper_scale",
    "jobs",
    "growth",
    "bitmaps",
    "regions",
    "camera",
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

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
parser.add_argument("--work", type=Path, help="keep the files here instead of in a temporary folder")
arguments = parser.parse_args()
os.environ["OPENBLAS_NUM_THREADS"] = "1"

with tempfile.TemporaryDirectory() as scratch:
    work = (arguments.work or Path(scratch)).resolve()
    work.mkdir(parents=True, exist_ok=True)
    print("| work | product | peer | ratio | target |\n|---|---|---|---|---|")
    for name in arguments.names:
        try:
            for row in importlib.import_module(name).measure(work):
                print("|", " | ".join(astuple(row)), "|", flush=True)
        except Missing as missing:
            print(f"| {name} | not run: needs {missing} | | | |")
