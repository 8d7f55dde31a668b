"""What the page can ask of the server."""

import functools
import mimetypes
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from silentspeech.corpus.recording import STREAMS
from silentspeech.errors import InputError, explain
from silentspeech.studio import models, prompts
from silentspeech.studio.channel import MAX_SENTENCE_CHARACTERS, Activity, converse
from silentspeech.studio.folder import Folder
from silentspeech.studio.guard import STATIC, Access, Guard
from silentspeech.studio.job import BackgroundWork
from silentspeech.studio.practise import Practise
from silentspeech.studio.recalibrate import Recalibrate, reference_image
from silentspeech.studio.record import Record
from silentspeech.studio.talk import Talk, talking_model
from silentspeech.synthesis.voice import Voice

MAX_JSON_BYTES = 1 << 16
MAX_UPLOAD_BYTES = 1 << 25
"""Of the text from which prompts are picked."""

_PAGE = Path(__file__).with_name("static")
_ACTIVITIES: dict[str, Callable[[Folder, list[str]], Activity]] = {
    "record": Record,
    "recalibrate": Recalibrate,
    "talk": Talk,
    "practise": Practise,
}
# The report's address holds the token, so the report gets an origin of its own and can load nothing.
_REPORT_POLICY = (
    "sandbox allow-downloads; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'"
)

Query = Mapping[str, str]
Handler = Callable[[bytes, Query], Response | None]
"""Takes a request's body and query. Without a response of its own, it is answered with the state."""


class _Text(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_SENTENCE_CHARACTERS)


class _Api:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._job = folder, BackgroundWork()
        self._load_voice = functools.lru_cache(maxsize=1)(Voice)

    def route(self, method: str, path: str, handler: Handler, limit: int = MAX_JSON_BYTES) -> Route:
        return Route(path, _endpoint(lambda *given: handler(*given) or self.state(), limit), methods=[method])

    def state(self) -> Response:
        folder = self._folder
        sentences, model, report = folder.sentences(), models.newest_model(folder), models.report(folder)
        speakers = [*folder.profiles.speakers, *(row.speaker for row in folder.recordings())]
        return JSONResponse(
            {
                "folder": folder.root.name,
                "settings": folder.settings.model_dump(),
                "speakers": list(dict.fromkeys(speakers)),
                "sizes": {
                    stream: shape[::-1] for stream, shape in folder.shapes().items() if len(shape) == 2
                },
                "voices": folder.voices(),
                "prompts": len(folder.prompts()),
                "recorded": len(sentences),
                "recorded_now": len(models.present_session(folder, sentences)),
                "model": model and {"origin": model.origin, "written": model.written},
                "report": report.exists() and report.stat().st_mtime,
                "job": self._job.status(),
            }
        )

    def change_settings(self, body: bytes, _: Query) -> None:
        self._folder.profiles.change(TypeAdapter(dict[str, Any]).validate_json(body))

    def pick_prompts(self, body: bytes, query: Query) -> None:
        prompts.pick(self._folder, body, TypeAdapter(int).validate_python(query.get("count")))

    def pick_built_in(self, _: bytes, query: Query) -> None:
        self.pick_prompts(prompts.built_in(self._folder.settings.language), query)

    def add_phrase(self, body: bytes, _: Query) -> None:
        phrases = list(dict.fromkeys([*self._folder.settings.phrases, _Text.model_validate_json(body).text]))
        talking_model(self._folder, phrases)  # refuses what cannot be pronounced
        self._folder.profiles.change({"phrases": phrases})

    def remove_phrase(self, body: bytes, _: Query) -> None:
        text = _Text.model_validate_json(body).text
        self._folder.profiles.change(
            {"phrases": [old for old in self._folder.settings.phrases if old != text]}
        )

    def train(self, *_: object) -> None:
        self._job.start(models.training(self._folder))

    def adapt(self, *_: object) -> None:
        self._job.start(models.adaptation(self._folder))

    def job(self, *_: object) -> Response:
        return JSONResponse(self._job.status())

    def stop(self, *_: object) -> None:
        self._job.stop()

    def speech(self, body: bytes, _: Query) -> Response:
        folder, settings = self._folder, self._folder.settings
        file = folder.inside(folder.root / "voices" / settings.voice) if settings.voice else None
        sound = self._load_voice(settings.language, file).say(_Text.model_validate_json(body).text)
        return Response(sound, media_type="audio/wav")

    def take(self, _: bytes, query: Query) -> Response:
        files = [
            {**row.streams, "audio": row.audio} for row in self._folder.own() if row.id == query.get("id")
        ]
        path = self._folder.inside(files[0].get(query.get("stream", "")) if files else None)
        return FileResponse(path, media_type="audio/wav" if path.suffix == ".wav" else "video/mp4")

    def reference(self, _: bytes, query: Query) -> Response:
        image = reference_image(self._folder.own(), query.get("stream", ""))
        return Response(cv2.imencode(".png", image)[1].tobytes(), media_type="image/png")

    def report(self, *_: object) -> Response:
        path = self._folder.inside(models.report(self._folder))
        return FileResponse(path, headers={"content-security-policy": _REPORT_POLICY})

    async def live(self, socket: WebSocket) -> None:
        def begin() -> Activity:
            streams = [name for name in STREAMS if name in socket.query_params.get("streams", "").split(",")]
            if not streams:
                raise InputError("There is no camera yet. Choose one under Set up.")
            return _ACTIVITIES[socket.url.path.rpartition("/")[2]](self._folder, streams)

        await converse(socket, begin)


def _endpoint(
    handler: Callable[[bytes, Query], Response], limit: int
) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return PlainTextResponse(f"That is over the limit of {limit >> 10:,} kB. Shorten it.", 413)
        try:
            return await run_in_threadpool(handler, bytes(body), request.query_params)
        except ValidationError as error:
            return PlainTextResponse(f"{error.errors()[0]['msg']}.", 400)
        except (InputError, OSError) as error:
            return PlainTextResponse(explain(error), 400)

    return respond


def create_app(folder: Folder, access: Access) -> Starlette:
    """The studio on `folder`, for those who have `access`."""
    # Windows' registry may call these plain text, which a browser refuses as a module or a style.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    api = _Api(folder)
    routes = [
        api.route("GET", "/", lambda *_: FileResponse(_PAGE / "index.html")),
        api.route("GET", "/report", api.report),
        api.route("GET", "/api/state", lambda *_: None),
        api.route("PATCH", "/api/settings", api.change_settings),
        api.route("POST", "/api/prompts", api.pick_prompts, MAX_UPLOAD_BYTES),
        api.route("POST", "/api/prompts/built-in", api.pick_built_in),
        api.route("POST", "/api/phrases", api.add_phrase),
        api.route("DELETE", "/api/phrases", api.remove_phrase),
        api.route("POST", "/api/job/train", api.train),
        api.route("POST", "/api/job/adapt", api.adapt),
        api.route("GET", "/api/job", api.job),
        api.route("DELETE", "/api/job", api.stop),
        api.route("POST", "/api/speech", api.speech),
        api.route("GET", "/api/take", api.take),
        api.route("GET", "/api/reference", api.reference),
        *(WebSocketRoute(f"/api/live/{name}", api.live) for name in _ACTIVITIES),
        Mount(STATIC, StaticFiles(directory=_PAGE)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, access)])
