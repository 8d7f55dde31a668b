"""Running HTK's programs: no shell, a log for every call, and one message for a failure."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

from silentspeech.errors import InputError
from silentspeech.resources import data_folder

TOOLS = ("HCompV", "HInit", "HERest", "HHEd", "HVite")

_ERROR = re.compile(r"ERROR \[\+?(-?\d+)\]\s*(.*)")
_REMEDIES = {
    5: "It ran out of memory: use fewer --jobs, or shorter recordings.",
    10: "A file that it needs is missing: run the command again.",
    11: "It cannot write its output: check the free space and the folder's permissions.",
    13: "A file that it needs is cut short: check the free space, and run the command again.",
    14: "It cannot write its output: check the free space and the folder's permissions.",
}
"""By the last two digits of an error's number, which mean the same in all of HTK's modules."""
_REMEDY = "Look the number up in the HTK Book, check that this is HTK 3.4, or use --engine builtin."


class Call(NamedTuple):
    """A program and its arguments; `name` is that of its log, without `.log`."""

    name: str
    tool: str
    arguments: Sequence[object]


def template(name: str, **values: object) -> str:
    """A file of `htk_templates/`, with each `$key` filled in."""
    return Template((data_folder("htk_templates") / name).read_text("utf-8")).substitute(values)


class Programs:
    """The user's HTK, in `folder` or else on PATH. At most `jobs` of its programs run at once."""

    def __init__(self, folder: Path | None, jobs: int) -> None:
        found = {tool: shutil.which(tool, path=folder) for tool in (*TOOLS, "HDecode")}
        if missing := [tool for tool in TOOLS if found[tool] is None]:
            raise InputError(
                f"HTK's {', '.join(missing)} cannot be found {f'in {folder}' if folder else 'on PATH'}. "
                "Get HTK 3.4 from https://htk.eng.cam.ac.uk and put its programs on PATH, or name their "
                "folder with --set htk_path=FOLDER; or use --engine builtin."
            )
        self._paths = {tool: str(Path(path).absolute()) for tool, path in found.items() if path}
        self.jobs = jobs

    def has(self, tool: str) -> bool:
        """HDecode is licensed apart from the rest, so many installations lack it."""
        return tool in self._paths

    def run(self, folder: Path, *calls: Call) -> list[str]:
        """What each call printed. They run in `folder`; the first failure, or Ctrl-C, stops them all."""
        waiting = list(reversed(calls))
        running: dict[subprocess.Popen[bytes], Call] = {}
        try:
            while waiting or running:
                while waiting and len(running) < self.jobs:
                    call = waiting.pop()
                    running[self._start(folder, call)] = call
                time.sleep(0.005)
                for process in [process for process in running if process.poll() is not None]:
                    call = running.pop(process)
                    if process.returncode:
                        raise _failure(call.tool, process.returncode, _log(folder, call))
        finally:
            for process in running:
                process.kill()
                process.wait()
        return [_log(folder, call).read_text("utf-8", "replace") for call in calls]

    def _start(self, folder: Path, call: Call) -> subprocess.Popen[bytes]:
        command = [self._paths[call.tool], *map(str, call.arguments)]
        # HCONFIG names a configuration that every tool would load unasked, such as a lab's for audio.
        environment = {key: value for key, value in os.environ.items() if key != "HCONFIG"}
        with _log(folder, call).open("wb") as log:
            log.write(os.fsencode(f"cd {shlex.quote(str(folder))}\n{shlex.join(command)}\n\n"))
            log.flush()
            try:
                return subprocess.Popen(
                    command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
            except OSError as error:
                raise InputError(
                    f"{command[0]} does not start: {error.strerror}. Install HTK's programs for this machine."
                ) from error


def _log(folder: Path, call: Call) -> Path:
    return folder / f"{call.name}.log"


def _failure(tool: str, status: int, log: Path) -> InputError:
    if found := _ERROR.search(log.read_text("utf-8", "replace")):
        cause = f"HTK error {found[1]} ({' '.join(found[2].split())[:200]})"
        remedy = _REMEDIES.get(abs(int(found[1])) % 100, _REMEDY)
    else:
        cause = f"signal {-status}" if status < 0 else f"exit status {status}"
        remedy = "Check the free memory and space, and that this is HTK 3.4; or use --engine builtin."
    return InputError(f"{tool} failed with {cause}.\nIts command and output are in {log}.\n{remedy}")
