"""The server's routes."""

import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from silentspeech.corpus.recording import STREAMS
from silentspeech.errors import InputError
from silentspeech.studio import handlers
from silentspeech.studio.aim import Aim
from silentspeech.studio.channel import Activity, converse
from silentspeech.studio.folder import Folder
from silentspeech.studio.guard import STATIC, Access, Guard
from silentspeech.studio.handlers import PageRequest
from silentspeech.studio.job import BackgroundWork
from silentspeech.studio.messages import Refusal, message_of
from silentspeech.studio.practise import Practise
from silentspeech.studio.recalibrate import Recalibrate
from silentspeech.studio.record import Record
from silentspeech.studio.settings import fault
from silentspeech.studio.speaker import Speaker
from silentspeech.studio.talk import Talk

MAX_JSON_BYTES = 1 << 19
MAX_UPLOAD_BYTES = 1 << 25
"""Of the text from which prompts are picked."""

Handler = Callable[[PageRequest], Response | None]
_Begin = Callable[[Speaker, list[str]], Activity]

_PAGE = Path(__file__).with_name("static")
_HANDLERS: dict[str, Handler] = {
    "GET /": lambda _: FileResponse(_PAGE / "index.html"),
    "GET /report": handlers.show_report,
    "GET /api/state": handlers.show_state,
    "GET /api/languages": handlers.list_languages,
    "POST /api/speaker": handlers.add_speaker,
    "PATCH /api/speaker": handlers.rename_speaker,
    "DELETE /api/speaker": handlers.delete_speaker,
    "GET /api/export": handlers.export_speaker,
    "PATCH /api/settings": handlers.change_settings,
    "POST /api/prompts": handlers.pick_prompts,
    "POST /api/prompts/built-in": handlers.pick_built_in,
    "GET /api/names": handlers.list_names,
    "POST /api/names": handlers.add_name,
    "PUT /api/pronunciation": handlers.correct_pronunciation,
    "POST /api/pronunciation": handlers.say_pronunciation,
    "GET /api/takes": handlers.list_takes,
    "GET /api/take": handlers.play_take,
    "PATCH /api/take": handlers.correct_take,
    "DELETE /api/take": handlers.remove_take,
    "PUT /api/take": handlers.restore_take,
    "POST /api/job/train": handlers.train,
    "POST /api/job/adapt": handlers.adapt,
    "POST /api/job/voice": handlers.make_voice,
    "DELETE /api/job": handlers.stop_job,
    "PUT /api/model": handlers.go_back,
    "POST /api/speech": handlers.say,
    "GET /api/reference": handlers.show_reference,
}
_ACTIVITIES: dict[str, _Begin] = {
    "aim": Aim,
    "record": Record,
    "recalibrate": Recalibrate,
    "talk": Talk,
    "practise": Practise,
}


def create_app(folder: Folder, access: Access) -> Starlette:
    """The studio on `folder`, for those who have `access`."""
    # Windows' registry may call these plain text, which a browser refuses as a module or a style.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    jobs = BackgroundWork()
    routes = [
        *(
            Route(route.split()[1], _endpoint(folder, jobs, handler), methods=route.split()[:1])
            for route, handler in _HANDLERS.items()
        ),
        *(
            WebSocketRoute(f"/api/live/{name}", partial(_live, folder, one))
            for name, one in _ACTIVITIES.items()
        ),
        Mount(STATIC, StaticFiles(directory=_PAGE)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, access)])


def _endpoint(
    folder: Folder, jobs: BackgroundWork, handler: Handler
) -> Callable[[Request], Awaitable[Response]]:
    limit = MAX_UPLOAD_BYTES if handler is handlers.pick_prompts else MAX_JSON_BYTES

    async def respond(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return JSONResponse(Refusal("too-large", kilobytes=limit >> 10).message, 413)
        call = PageRequest(folder, jobs, request.query_params, bytes(body))
        try:
            return await run_in_threadpool(lambda: handler(call) or handlers.show_state(call))
        except ValidationError as error:
            return JSONResponse(Refusal("setting", fault=fault(error)).message, 400)
        except (InputError, OSError) as error:
            return JSONResponse(message_of(error), 400)

    return respond


async def _live(folder: Folder, activity: _Begin, socket: WebSocket) -> None:
    def begin() -> Activity:
        speaker = Speaker.named(folder, socket.query_params.get("speaker", ""))
        streams = [name for name in STREAMS if name in socket.query_params.get("streams", "").split(",")]
        if not streams:
            raise Refusal("no-camera")
        return activity(speaker, streams)

    await converse(socket, begin)
