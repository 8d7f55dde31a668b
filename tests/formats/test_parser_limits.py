"""Whatever a file holds, a parser answers with values or an `InputError`, in bounded memory and time."""

import struct
import subprocess
import sys

import pytest

import fuzz

PARSERS = [
    "parameters",
    "mmf",
    "list",
    "mlf",
    "transcripts",
    "dictionary",
    "slf",
    "arpa",
    "ultrasound",
    "any",
]

_VECTOR = " 8000" + " 1" * 8000
PROMISES = {
    "frames.htk": struct.pack(">iihH", 2**31 - 1, 100_000, 32_764, 9) + bytes(100),
    "vector.mmf": b'~o <USER> ~s "s":\x14\x1f\xff' + bytes(100),
    "states.mmf": b'~o <VecSize> 1 <USER> ~h "a" <BeginHMM> <NumStates> 999999999',
    "matrix.mmf": b'~o <VecSize> 1 <USER> ~t "t":\x1b\x7f\xff' + bytes(100),
    "gaussians.mmf": b'~o <VecSize> 1 <USER> ~s "s" <NumMixes> 999999999',
    # 400 kB of references that would copy out to 1 GB.
    "shared.mmf": (
        f'~o <USER> ~m "m" <Mean>{_VECTOR} <Variance>{_VECTOR} ~h "a" <BeginHMM> <NumStates> 6'
        + "".join(f"<State> {n} <NumMixes> 4000" + '<Mixture> 1 .00025 ~m "m"' * 4000 for n in range(2, 6))
        + "<TransP> 6"
        + " 0" * 36
        + "<EndHMM>"
    ).encode(),
    "counts.arpa": b"\\data\\\nngram 1=999999999999\n\n\\1-grams:\n-1 a\n\\end\\\n",
    "sizes.slf": b"N=999999999999 L=999999999999\nI=999999999998 W=a\nJ=999999999998 S=0 E=1\n",
    "line.mlf": b'#!MLF!#\n"a.lab"\n' + b'"\\' * 1_000_000,
}

CAPPED = """
import resource, sys, time
from pathlib import Path
import charset_normalizer
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import read_dictionary
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.file_types import describe_file

pages = int(Path("/proc/self/statm").read_text().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (100 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 5,) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        {".dict": read_dictionary, ".mmf": read_mmf}.get(path.suffix, describe_file)(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.parametrize("name", PARSERS)
def test_only_our_own_error_comes_out_of_mutated_files(tmp_path, name):
    read, refused = fuzz.fuzz(name, tmp_path, cases=300)
    assert read and refused


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_header_that_promises_too_much_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, content in PROMISES.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "huge.dict").open("wb") as file:
        file.truncate(1 << 32)
    names = [*PROMISES, "huge.dict"]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *names], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert [line.split()[0].strip(",:") for line in done.stdout.splitlines()] == names
