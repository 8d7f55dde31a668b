"""The socket on which the page sends what it captures to one activity, and gets the results.

A text message is a `Command`. A binary one is a capture, all little-endian: its time in seconds (float64),
its source (uint16, an index into `SOURCES`), width and height (uint16), whether greys run from 16 to 235 as
in most video (uint16), a sound's samples a second (uint32), and then grey pixels or 16-bit samples. Each
capture is answered with `taken`, by which the page sees a slow machine.
"""

import math
import struct
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from silentspeech.arrays import Pixels
from silentspeech.corpus.recording import STREAMS
from silentspeech.corpus.sound import MAX_SOUND_RATE, MIN_SOUND_RATE
from silentspeech.errors import InputError
from silentspeech.studio.messages import Refusal, message_of

SOURCES = (*STREAMS, "sound")
MAX_PACKET_BYTES = 1 << 23
"""A frame of 3840x2160 pixels fits."""
MAX_SENTENCE_CHARACTERS = 1000
HEADER = struct.Struct("<dHHHHI")

_FULL_RANGE = np.clip((np.arange(256) - 16) * 255 / 219, 0, 255).round().astype(np.uint8)

Reply = dict[str, Any]
"""JSON with a `type`."""


class Command(BaseModel):
    """What a key or a button asks of an activity."""

    name: str
    text: str = Field("", max_length=MAX_SENTENCE_CHARACTERS)
    id: str = ""
    """The take or the sentence that is meant."""
    time: FiniteFloat = 0.0
    """When it was pressed, on the captures' clock."""


class Activity:
    """What a view does with the captures. An `InputError` ends it, unless a command caused it."""

    def greeting(self) -> Reply:
        """What the view needs in order to begin."""
        return {}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        """Take a (height, width) frame. A stream's times rise."""
        return []

    def sound(self, time: float, samples: NDArray[np.int16], rate: int) -> None:
        """Take the samples that start at `time`, `rate` of them a second."""

    def command(self, command: Command) -> list[Reply]:
        """Carry out a command."""
        return []

    def close(self) -> None:
        """Let go of whatever is unfinished."""


def problem(error: InputError | OSError) -> Reply:
    """Says that one step failed, while the activity goes on."""
    return {"type": "problem", "message": message_of(error)}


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
        await _send(socket, {"type": "refused", "message": message_of(error)})


async def _send(socket: WebSocket, reply: Reply) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # Starlette's two ways to say that the page has left
        await socket.send_json(reply)


def _obey(activity: Activity, message: str) -> list[Reply]:
    try:
        return activity.command(Command.model_validate_json(message))
    except ValidationError:
        return [problem(Refusal("no-command", limit=MAX_SENTENCE_CHARACTERS))]
    except (InputError, OSError) as error:
        return [problem(error)]


def _deliver(activity: Activity, packet: bytes, latest: dict[str, float]) -> list[Reply]:
    time, index, width, height, limited, rate = HEADER.unpack(packet[: HEADER.size].ljust(HEADER.size, b"\0"))
    source = SOURCES[index] if index < len(SOURCES) else ""
    size = width * height * (2 if source == "sound" else 1)
    timed = math.isfinite(time) and (source != "sound" or MIN_SOUND_RATE <= rate <= MAX_SOUND_RATE)
    if not (source and size and len(packet) == HEADER.size + size and timed):
        raise Refusal("damaged-frame")
    if source == "sound":
        activity.sound(time, np.frombuffer(packet, "<i2", offset=HEADER.size), rate)
    elif time > latest.get(source, -math.inf) + 1e-3:  # a camera can deliver one capture twice
        latest[source] = time
        image = np.frombuffer(packet, np.uint8, offset=HEADER.size).reshape(height, width)
        return activity.frame(source, time, np.asarray(cv2.LUT(image, _FULL_RANGE)) if limited else image)
    return []
