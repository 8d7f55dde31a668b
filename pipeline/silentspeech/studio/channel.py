"""The socket on which the page sends what it captures to one activity, and gets the results.

A text message is a command: JSON with `name` and `text`. A binary one is a capture: its time in seconds
(float64), its source (uint16, an index into `SOURCES`), width and height (uint16), two spare bytes, and then
grey pixels or 16-bit samples, all little-endian. Each capture is answered with `taken`, by which the page
sees a slow machine.
"""

import math
import struct
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from silentspeech.arrays import Pixels
from silentspeech.corpus.recording import STREAMS
from silentspeech.errors import InputError, explain

SOURCES = (*STREAMS, "sound")
SOUND_RATE = 16_000
MAX_PACKET_BYTES = 1 << 22
"""A frame of 2560x1600 pixels fits."""
MAX_SENTENCE_CHARACTERS = 1000
HEADER = struct.Struct("<dHHH2x")

Reply = dict[str, Any]
"""JSON with a `type`."""


class Command(BaseModel):
    """What a key or a button asks of an activity."""

    name: str
    text: str = Field("", max_length=MAX_SENTENCE_CHARACTERS)


class Activity:
    """What a view does with the captures. An `InputError` ends it, unless a command caused it."""

    def greeting(self) -> Reply:
        """What the view needs in order to begin."""
        return {}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        """Take a (height, width) frame. A stream's times rise."""
        return []

    def sound(self, time: float, samples: NDArray[np.int16]) -> None:
        """Take the samples that start at `time`."""

    def command(self, command: Command) -> list[Reply]:
        """Carry out a command."""
        return []

    def close(self) -> None:
        """Let go of whatever is unfinished."""


async def converse(socket: WebSocket, begin: Callable[[], Activity]) -> None:
    """Run an activity until the page leaves. What the page had sent by then is still carried out."""
    await socket.accept()
    try:
        with closing(await run_in_threadpool(begin)) as activity:
            await _send(socket, {"type": "ready", **await run_in_threadpool(activity.greeting)})
            latest: dict[str, float] = {}
            while (message := await socket.receive())["type"] == "websocket.receive":
                if message.get("bytes") is None:
                    replies = await run_in_threadpool(_obey, activity, message["text"])
                else:
                    replies = await run_in_threadpool(_deliver, activity, message["bytes"], latest)
                    replies.append({"type": "taken"})
                for reply in replies:
                    await _send(socket, reply)
    except (InputError, OSError) as error:
        await _send(socket, {"type": "refused", "text": explain(error)})


async def _send(socket: WebSocket, reply: Reply) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # Starlette's two ways to say that the page has left
        await socket.send_json(reply)


def _obey(activity: Activity, message: str) -> list[Reply]:
    try:
        return activity.command(Command.model_validate_json(message))
    except ValidationError:
        problem = f"That is not a command with a text of at most {MAX_SENTENCE_CHARACTERS} characters."
    except (InputError, OSError) as error:
        problem = explain(error)
    return [{"type": "problem", "text": problem}]


def _deliver(activity: Activity, packet: bytes, latest: dict[str, float]) -> list[Reply]:
    time, index, width, height = HEADER.unpack_from(packet.ljust(HEADER.size, b"\0"))
    source = SOURCES[index] if index < len(SOURCES) else ""
    size = width * height * (2 if source == "sound" else 1)
    if not (source and size and len(packet) == HEADER.size + size and math.isfinite(time)):
        raise InputError("The page sent a damaged frame. Reload it.")
    if source == "sound":
        activity.sound(time, np.frombuffer(packet, "<i2", offset=HEADER.size))
    elif time > latest.get(source, -math.inf) + 1e-3:  # a camera can deliver one capture twice
        latest[source] = time
        image = np.frombuffer(packet, np.uint8, offset=HEADER.size).reshape(height, width)
        return activity.frame(source, time, image)
    return []
