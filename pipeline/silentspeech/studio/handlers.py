"""What the page can ask of the server. A handler that returns nothing is answered with the state."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
from pydantic import BaseModel, Field, PositiveInt, TypeAdapter
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, JSONResponse, Response

from silentspeech.files import UNFINISHED, safe_name
from silentspeech.language import espeak
from silentspeech.studio import catalogue, models, names, people, prompts, speech, state, training
from silentspeech.studio.channel import MAX_SENTENCE_CHARACTERS
from silentspeech.studio.folder import Folder
from silentspeech.studio.job import BackgroundWork
from silentspeech.studio.messages import Refusal
from silentspeech.studio.recalibrate import reference_image
from silentspeech.studio.settings import Label, Line, name_key, tidy
from silentspeech.studio.speaker import Speaker

# The report's address holds the token, so the report gets an origin of its own and can load nothing.
_REPORT_POLICY = (
    "sandbox allow-downloads; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'"
)


class _Text(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_SENTENCE_CHARACTERS)
    id: str = ""
    own: bool = False


class _Sound(BaseModel):
    word: Line
    sound: str = Field(max_length=MAX_SENTENCE_CHARACTERS)


class _Person(BaseModel):
    name: Label
    language: Label = "en"


@dataclass(frozen=True)
class PageRequest:
    """One request. The server knows of no present speaker: the query names one, each time."""

    folder: Folder
    jobs: BackgroundWork
    query: Mapping[str, str]
    body: bytes

    @property
    def speaker(self) -> Speaker:
        """The one whom the request is for."""
        return Speaker.named(self.folder, self.query.get("speaker", ""))

    @property
    def text(self) -> str:
        """The body's `text`."""
        return _Text.model_validate_json(self.body).text

    @property
    def id(self) -> str:
        """The take or the model that is meant."""
        return self.query.get("id", "")


def show_state(call: PageRequest, speaker: Speaker | None = None) -> Response:
    """Of the folder, and of the speaker if there is one of that name: another tab may have deleted them."""
    with call.folder.lock:
        profiles = call.folder.profiles()
        speaker = speaker or (call.speaker if name_key(call.query.get("speaker", "")) in profiles else None)
        # The job first: once that has ended, the rest is sure to show what it made.
        own = speaker and {"job": call.jobs.status(speaker.name), **state.speaker_state(speaker)}
    speakers = sorted((profile.speaker for profile in profiles.values()), key=name_key)
    shared = {"folder": call.folder.root.name, "speakers": speakers, "voices": call.folder.voices()}
    return JSONResponse({**shared, "speaker": own})


def list_languages(_: PageRequest) -> Response:
    return JSONResponse(espeak.languages())


def add_speaker(call: PageRequest) -> Response:
    person = _Person.model_validate_json(call.body)
    return show_state(call, people.add(call.folder, person.name, person.language))


def rename_speaker(call: PageRequest) -> Response:
    name = _Person.model_validate_json(call.body).name
    call.jobs.forget(call.speaker.name)
    return show_state(call, people.rename(call.speaker, name))


def delete_speaker(call: PageRequest) -> None:
    call.jobs.forget(call.speaker.name)
    people.delete(call.speaker)


def export_speaker(call: PageRequest) -> Response:
    speaker = call.speaker
    people.export(speaker, archive := speaker.scratch(f"{UNFINISHED}{secrets.token_hex(4)}.zip"))
    sent = BackgroundTask(archive.unlink, missing_ok=True)
    return FileResponse(archive, filename=f"{safe_name(speaker.name)}.zip", background=sent)


def change_settings(call: PageRequest) -> None:
    call.speaker.change(TypeAdapter(dict[str, Any]).validate_json(call.body))


def pick_prompts(call: PageRequest) -> None:
    prompts.pick(call.speaker, call.body, _count(call))


def pick_built_in(call: PageRequest) -> None:
    if not (sentences := prompts.built_in("sentences", call.speaker.profile.language)):
        raise Refusal("no-built-in")
    prompts.pick(call.speaker, "\n".join(sentences).encode(), _count(call))


def list_names(call: PageRequest) -> Response:
    return JSONResponse(names.describe(call.speaker))


def add_name(call: PageRequest) -> None:
    names.add(call.speaker, tidy(call.text))


def correct_pronunciation(call: PageRequest) -> None:
    asked = _Sound.model_validate_json(call.body)
    names.correct(call.speaker, asked.word, tidy(asked.sound))


def say_pronunciation(call: PageRequest) -> Response:
    return Response(names.pronunciation(call.speaker, call.text), media_type="audio/wav")


def list_takes(call: PageRequest) -> Response:
    return JSONResponse(state.takes(call.speaker))


def play_take(call: PageRequest) -> Response:
    row = catalogue.find(call.speaker, call.id)
    path = call.folder.inside({**row.streams, "audio": row.audio}.get(call.query.get("stream", "")))
    return FileResponse(path, media_type="audio/wav" if path.suffix == ".wav" else "video/mp4")


def remove_take(call: PageRequest) -> None:
    catalogue.remove(call.speaker, catalogue.find(call.speaker, call.id))


def restore_take(call: PageRequest) -> Response:
    row = catalogue.find(call.speaker, call.id)
    return JSONResponse({"replaced": catalogue.enter(call.speaker, row, call.query.get("instead_of", ""))})


def correct_take(call: PageRequest) -> None:
    if not (text := tidy(call.text)):
        raise Refusal("no-text")
    catalogue.change_text(call.speaker, call.id, text)
    models.forget_left_out(call.speaker, call.id)


def train(call: PageRequest) -> None:
    call.jobs.start(call.speaker.name, "train", training.training(call.speaker))


def adapt(call: PageRequest) -> None:
    call.jobs.start(call.speaker.name, "adapt", training.adaptation(call.speaker))


def make_voice(call: PageRequest) -> None:
    call.jobs.start(call.speaker.name, "voice", speech.voice_making(call.speaker))


def stop_job(call: PageRequest) -> None:
    call.jobs.stop(call.speaker.name)


def go_back(call: PageRequest) -> None:
    call.jobs.forget(call.speaker.name)
    models.go_back(call.speaker, call.id)


def say(call: PageRequest) -> Response:
    asked = _Text.model_validate_json(call.body)
    return Response(speech.say(call.speaker, asked.text, asked.id, own=asked.own), media_type="audio/wav")


def show_reference(call: PageRequest) -> Response:
    image = reference_image(call.speaker.rows(), call.query.get("stream", ""))
    return Response(cv2.imencode(".png", image)[1].tobytes(), media_type="image/png")


def show_report(call: PageRequest) -> Response:
    path = call.folder.inside(training.report(call.speaker))
    return FileResponse(path, headers={"content-security-policy": _REPORT_POLICY})


def _count(call: PageRequest) -> int:
    return int(TypeAdapter(PositiveInt).validate_python(call.query.get("count")))
