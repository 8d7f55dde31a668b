"""A studio served in this process, and the page's side of its sockets."""

import heapq
import shutil
import time
from contextlib import contextmanager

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

HOST = "127.0.0.1:8765"


class Channel:
    def __init__(self, socket):
        self.socket = socket
        self.greeting = socket.receive_json()

    def send(self, source, time, values):
        """The replies to one capture."""
        height, width = np.atleast_2d(values).shape
        self.socket.send_bytes(HEADER.pack(time, SOURCES.index(source), width, height) + values.tobytes())
        replies = []
        while (reply := self.socket.receive_json())["type"] != "taken":
            replies.append(reply)
            if reply["type"] == "refused":
                break
        return replies

    def play(self, frames):
        return [reply for time, stream, image in frames for reply in self.send(stream, time, image)]

    def tell(self, name, text=""):
        self.socket.send_json({"name": name, "text": text})

    def ask(self, name, text=""):
        self.tell(name, text)
        return self.socket.receive_json()

    def take(self, text, frames):
        self.tell("start", text)
        assert self.play(frames) == []
        return self.ask("stop")


class Studio:
    def __init__(self, root):
        self.root, self.folder, self.access = root, Folder(root), Access(8765)
        self.client = TestClient(create_app(self.folder, self.access), f"http://{HOST}")

    def request(self, method, path, params=(), **options):
        return self.client.request(
            method, path, params={**dict(params), "token": self.access.token}, **options
        )

    def state(self):
        return self.request("GET", "/api/state").json()

    def set(self, **changes):
        return self.request("PATCH", "/api/settings", json=changes)

    def work(self, job):
        """Press Train or Adapt, and return how it ended."""
        self.request("POST", f"/api/job/{job}").raise_for_status()
        while (status := self.request("GET", "/api/job").json())["running"]:
            time.sleep(0.05)
        return status

    @contextmanager
    def open(self, activity, streams="lips"):
        address = f"ws://{HOST}/api/live/{activity}?streams={streams}&token={self.access.token}"
        with self.client.websocket_connect(address) as socket:
            yield Channel(socket)


@pytest.fixture(scope="session")
def open_studio():
    return Studio


@pytest.fixture
def studio(tmp_path):
    (tmp_path / "studio").mkdir()
    (tmp_path / "studio" / "prompts.tsv").write_text("id\ttext\n1\tgood morning\n2\t=1+1\n3\t<script>\n")
    return Studio(tmp_path / "studio")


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
    studio = Studio(root)
    studio.set(language="fr")
    assert studio.work("train")["outcome"].startswith("Trained")
    return studio


@pytest.fixture
def talker(trained, tmp_path):
    """A copy of `trained`."""
    return Studio(shutil.copytree(trained.root, tmp_path / "copy"))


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
