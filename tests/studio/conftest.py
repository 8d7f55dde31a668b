"""A studio served in this process, and the page's side of its sockets."""

import heapq
import shutil
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.parse import urlencode

import numpy as np
import pytest
from starlette.testclient import TestClient

from silentspeech.corpus.table import read_corpus
from silentspeech.live.sources import recorded
from silentspeech.simulate.corpus import simulate_corpus
from silentspeech.studio.app import create_app
from silentspeech.studio.channel import HEADER, SOURCES
from silentspeech.studio.folder import Folder
from silentspeech.studio.guard import Access
from silentspeech.studio.speaker import Speaker

HOST = "127.0.0.1:8765"


class Channel:
    def __init__(self, socket):
        self.socket = socket
        self.greeting = socket.receive_json()

    def send(self, source, time, values, limited=False):
        """The replies to one capture. Sound is at 48 kHz."""
        height, width = np.atleast_2d(values).shape
        header = HEADER.pack(time, SOURCES.index(source), width, height, limited, 48_000)
        self.socket.send_bytes(header + values.tobytes())
        replies = []
        while (reply := self.socket.receive_json())["type"] != "taken":
            replies.append(reply)
            if reply["type"] == "refused":
                break
        return replies

    def play(self, frames):
        return [reply for time, stream, image in frames for reply in self.send(stream, time, image)]

    def tell(self, name, text="", **more):
        self.socket.send_json({"name": name, "text": text, **more})

    def ask(self, name, text="", **more):
        self.tell(name, text, **more)
        return self.socket.receive_json()

    def take(self, text, frames, overrun=0, **more):
        """Stop is pressed `overrun` seconds after the last frame."""
        times = [frame[0] for frame in frames] or [0]
        self.tell("start", text, time=min(times), **more)
        assert self.play(frames) == []
        return self.ask("stop", time=max(times) + overrun)


@dataclass
class Tab:
    """A page that is open on a studio, with one speaker chosen."""

    folder: Folder
    access: Access
    client: TestClient
    name: str = ""

    @property
    def root(self):
        return self.folder.root

    @property
    def speaker(self):
        return Speaker.named(self.folder, self.name)

    def other(self, name, language="en"):
        """Another tab, with this speaker, who is added if need be."""
        added = self.request("POST", "/api/speaker", json={"name": name, "language": language}).json()
        return replace(self, name=added["speaker"]["settings"]["speaker"])

    def request(self, method, path, params=(), **options):
        query = {"speaker": self.name, **dict(params), "token": self.access.token}
        return self.client.request(method, path, params=query, **options)

    def state(self):
        return self.request("GET", "/api/state").json()["speaker"]

    def takes(self, removed=False):
        return [take for take in self.request("GET", "/api/takes").json() if take["removed"] == removed]

    def set(self, **changes):
        return self.request("PATCH", "/api/settings", json=changes)

    def work(self, job):
        """Press Train, Adapt or Make my voice, and return how it ended."""
        self.request("POST", f"/api/job/{job}").raise_for_status()
        while (status := self.state()["job"])["running"]:
            time.sleep(0.2)
        return status["outcome"]

    @contextmanager
    def open(self, activity, streams="lips"):
        query = urlencode({"streams": streams, "speaker": self.name, "token": self.access.token})
        with self.client.websocket_connect(f"ws://{HOST}/api/live/{activity}?{query}") as socket:
            yield Channel(socket)

    def record(self, text, frames, streams="lips", **more):
        with self.open("record", streams) as page:
            return page.take(text, frames, **more)

    def prompts(self):
        with self.open("record") as page:
            return {prompt["text"]: prompt["recorded"] for prompt in page.greeting["prompts"]}


def start_studio(root, speaker=None):
    folder, access = Folder(root), Access(8765)
    tab = Tab(folder, access, TestClient(create_app(folder, access), f"http://{HOST}"))
    return tab.other(speaker) if speaker else tab


@pytest.fixture(scope="session")
def open_studio():
    return start_studio


@pytest.fixture
def studio(tmp_path):
    (tmp_path / "studio").mkdir()
    (tmp_path / "studio" / "prompts.tsv").write_text("id\ttext\n1\tgood morning\n2\t=1+1\n3\t<script>\n")
    return start_studio(tmp_path / "studio", "anna")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A studio of simulated sentences, in which Train has been pressed. Not to be changed."""
    root = tmp_path_factory.mktemp("trained")
    starts = ("je voudrais", "il faut", "tu as", "voici", "merci pour")
    ends = ("du lait", "un café", "la soupe", "mon lit", "une pomme", "le chat")
    sentences = [f"{start} {end}" for start in starts for end in ends]
    sizes = {"tongue": (48, 36), "lips": (48, 36)}
    simulate_corpus(
        root, sentences, speakers=1, sessions=1, modes=["silent"], held_out=(0.1, 0.1), sizes=sizes
    )
    studio = start_studio(root, "s1")
    studio.set(language="fr")
    assert studio.work("train")["key"] == "job.trained"
    return studio


@pytest.fixture
def talker(trained, tmp_path):
    """A copy of `trained`."""
    return start_studio(shutil.copytree(trained.root, tmp_path / "copy"), "s1")


@pytest.fixture(scope="session")
def said(trained):
    """The frames of a simulated sentence from the time `start`, with `rest` seconds of its last picture."""
    rows = {row.text: row for row in read_corpus(trained.root)}

    def frames(text, start=0, rest=0):
        taken = list(heapq.merge(*(recorded(path, stream) for stream, path in rows[text].streams.items())))
        held = [f._replace(time=f.time + step / 60) for step in range(1, int(60 * rest)) for f in taken[-2:]]
        return [frame._replace(time=frame.time + start) for frame in taken + held]

    return frames


@pytest.fixture(scope="session")
def film():
    """Frames of a smooth pattern that slides to and fro, at the given times."""

    def frames(times, stream="lips", shape=(48, 64)):
        y, x = np.indices(shape)
        return [
            (time, stream, (128 + 125 * np.sin(x / 5 + np.sin(6 * time)) * np.cos(y / 7)).astype(np.uint8))
            for time in times
        ]

    return frames
