"""The studio on GRID's faces: its buttons on a small and a large folder, then talking through Chromium.

The browser is driven through its own debugging protocol, since a test driver would add its time to the load.
"""

import json
import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import httpx
import numpy as np
import psutil
from common import GRID, SSI, Row, fresh, need
from websockets.sync.client import connect

from silentspeech import read_corpus
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import write_corpus
from silentspeech.studio.settings import today

SIZES = {"small": 60, "large": 600}
"""Recorded sentences, of which the last `SESSION` are today's. There are `PHRASES` beside them."""
SESSION, PHRASES = 20, 10
MINUTES = float(os.environ.get("MINUTES", "10"))
RATE, MOUTHED, REST = 30, 8, 1.0
"""The camera's frames a second; it repeats so many test sentences, with these seconds after each."""

_OPEN_TALK = """
window.sent = []; window.spoken = 0;
const send = WebSocket.prototype.send, get = fetch, byId = (id) => document.getElementById(id);
const until = async (met) => { while (!met()) await new Promise((done) => setTimeout(done, 200)); };
WebSocket.prototype.send = function (part) {
  if (part.buffer) sent.push(new DataView(part.buffer).getFloat64(0, true));
  send.call(this, part);
};
window.fetch = (url, ...rest) => { spoken += String(url).includes("/api/speech"); return get(url, ...rest); };
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = (asked) =>
  open(asked.video ? { video: { ...asked.video, width: 1280, height: 720 } } : asked);
await until(() => byId("allow")?.checkVisibility());
byId("allow").click();
await until(() => byId("device-sound").value);
location.hash = "talk";
await until(() => byId("correction").value);
setInterval(() => byId("waiting").checkVisibility() && byId("speak").click(), 500);
"""
"""Notes each frame's time and each spoken sentence, and confirms what is `unsure`, as its speaker would."""


def measure(work: Path) -> Iterator[Row]:
    need("chromium")
    rows = read_corpus(GRID / "faces.tsv")
    for size, count in SIZES.items():
        folder = fresh(work / f"studio-{size}")
        _fill(folder, [row for row in rows if row.split == "train"], count)
        with _serving(folder) as (server, address):
            yield from _buttons(server, address, count)
            if size == "large":
                _film(work / "camera.y4m", [row for row in rows if row.split == "test"][:MOUTHED])
                yield _talk(server, address, work)


def _fill(folder: Path, rows: list[Recording], count: int) -> None:
    folder.mkdir(parents=True)
    rows = [replace(rows[place], split="") for place in np.random.default_rng(0).permutation(len(rows))]
    phrases = [replace(row, extra={"material": "phrases"}) for row in rows[-PHRASES:]]
    sessions = ["earlier"] * (count - SESSION) + [today()] * SESSION
    sentences = [replace(row, session=session) for row, session in zip(rows, sessions, strict=False)]
    write_corpus(folder / "recordings.tsv", sentences + phrases)
    shutil.copy(GRID / "lexicon.txt", folder)
    profile = {"speaker": "s1", "phrases": [row.text for row in phrases]}
    (folder / "studio.json").write_text(json.dumps({"format": 2, "profiles": [profile]}))


@contextmanager
def _serving(folder: Path) -> Iterator[tuple[psutil.Popen, str]]:
    command = [*SSI, "studio", folder, "--port", "0", "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.terminate()


def _buttons(server: psutil.Popen, address: str, count: int) -> Iterator[Row]:
    """Wall seconds until the page has its answer, or the job has ended."""
    home, _, token = address.partition("?token=")
    page = httpx.Client(
        base_url=home, params={"token": token, "speaker": "s1"}, timeout=None, trust_env=False
    )

    def ask(route: str, **body: object) -> httpx.Response:
        return page.request(*route.split(), json=body or None).raise_for_status()

    def job(name: str) -> None:
        ask(f"POST /api/job/{name}")
        while (status := ask("GET /api/state").json()["speaker"]["job"])["running"]:
            time.sleep(1)
        if not status["outcome"]["key"].startswith("job."):
            raise SystemExit(f"The job {name} failed: {status}")

    actions: dict[str, Callable[[], object]] = {
        "Train": partial(job, "train"),
        "Adapt": partial(job, "adapt"),
        "Make my voice": partial(job, "voice"),
        "the page's state": partial(ask, "GET /api/state"),
        "the list of takes": partial(ask, "GET /api/takes"),
        "the first typed sentence": partial(ask, "POST /api/speech", text="set blue at a one now"),
        "the next one": partial(ask, "POST /api/speech", text="lay green by b two soon"),
        "a name's pronunciation": partial(ask, "POST /api/pronunciation", text="Nina"),
        "a change of settings": partial(ask, "PATCH /api/settings", end_at_rest=True),
        "the report": partial(ask, "GET /report"),
        "Export": partial(ask, "GET /api/export"),
    }
    for name, action in actions.items():
        start = time.perf_counter()
        action()
        wall, megabytes = time.perf_counter() - start, server.memory_info().rss >> 20
        yield Row(f"studio of {count} sentences, wall: {name}", f"{wall:.2f} s, then {megabytes} MB")


def _film(path: Path, rows: list[Recording]) -> None:
    """The clips at 1280×720, each fading into the next."""
    clips = [
        np.concatenate([block.frames for block in recording_stream(row, "lips").blocks()]) for row in rows
    ]
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W1280 H720 F{RATE}:1 Ip A1:1 C420\n".encode())
        for clip, following in zip(clips, clips[1:] + clips[:1], strict=True):
            shown = clip[np.linspace(0, len(clip) - 1, len(clip) * RATE // 25).round().astype(int)]
            for face in (*shown, *np.linspace(clip[-1], following[0], round(REST * RATE)).astype(np.uint8)):
                frame = np.pad(cv2.resize(face, (900, 720)), ((0, 0), (190, 190)), "edge")
                frame = (frame * (219 / 255) + 16.5).astype(np.uint8)
                file.write(b"FRAME\n" + frame.tobytes() + b"\x80" * (frame.size // 2))


def _talk(server: psutil.Popen, address: str, work: Path) -> Row:
    """A frame that the camera, the page or the server drops leaves a gap in the times that are sent."""
    with _browser(f"{address}#setup", work) as (browser, run):
        run(_OPEN_TALK)
        time.sleep(5)
        run("sent.length = spoken = 0")
        before, start = _cpu(server, browser), time.perf_counter()
        time.sleep(60 * MINUTES)
        load = (_cpu(server, browser) - before) / (time.perf_counter() - start)
        times, spoken = run("return [sent, spoken]")
    if not spoken:
        raise SystemExit("The studio said nothing, so this was not the load of talking.")
    dropped = round(60 * MINUTES * RATE) - len(times)
    dropped = max(dropped - 1, round(np.ptp(times) * RATE) + 1 - len(times), 0)
    return Row(
        f"the studio talking at 720p for {MINUTES:g} minutes, with the browser and the own voice",
        f"{load:.2f} of a core; {dropped} of {len(times) + dropped:,} frames dropped; {spoken} utterances",
        headline=True,
    )


@contextmanager
def _browser(address: str, work: Path) -> Iterator[tuple[psutil.Popen, Callable[[str], Any]]]:
    """Chromium, and a function that runs JavaScript in its page."""
    flags = [
        *("headless", "no-sandbox", "no-first-run", "disable-background-networking"),
        *("disable-component-update", "disable-dev-shm-usage", "window-size=1366,750"),
        *("remote-debugging-port=0", f"user-data-dir={fresh(work / 'browser')}"),
        *("use-fake-ui-for-media-stream", "use-fake-device-for-media-stream"),
        *(
            f"use-file-for-fake-video-capture={work / 'camera.y4m'}",
            "autoplay-policy=no-user-gesture-required",
        ),
    ]
    command = ["chromium", *(f"--{flag}" for flag in flags), address]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        try:
            port = next(
                found[1] for line in browser.stderr if (found := re.search(r"ws://[\d.]+:(\d+)", line))
            )
            threading.Thread(target=browser.stderr.read, daemon=True).start()
            time.sleep(5)
            tabs = httpx.get(f"http://127.0.0.1:{port}/json", trust_env=False).json()
            tab = next(one["webSocketDebuggerUrl"] for one in tabs if one["type"] == "page")
            with connect(tab, proxy=None, ping_interval=None, max_size=None) as socket:

                def run(script: str) -> Any:
                    call = {"expression": f"(async () => {{{script}}})()", "awaitPromise": True}
                    asked = {"id": 1, "method": "Runtime.evaluate", "params": call | {"returnByValue": True}}
                    socket.send(json.dumps(asked))
                    answer = json.loads(socket.recv(120))["result"]
                    if "exceptionDetails" in answer:
                        raise SystemExit(f"The page failed: {answer}")
                    return answer["result"].get("value")

                yield browser, run
        finally:
            browser.terminate()


def _cpu(*parents: psutil.Process) -> float:
    """The seconds of these processes and all below them, ended ones included."""
    family = (one for parent in parents for one in (parent, *parent.children(recursive=True)))
    return sum(sum(one.cpu_times()[:4]) for one in family)
