"""What the page shows of a speaker, as JSON. It asks every few seconds, so nothing here reads a recording."""

from typing import Any

from silentspeech.studio import catalogue, models, prompts, speech, training
from silentspeech.studio.assessment import FIRST_SENTENCES, understanding
from silentspeech.studio.enrolment import phrase_takes
from silentspeech.studio.settings import MAX_PHRASES
from silentspeech.studio.speaker import Speaker


def speaker_state(speaker: Speaker) -> dict[str, Any]:
    """Settings, counts and models."""
    profile, sentences, talking = speaker.profile, speaker.sentences(), models.talking(speaker)
    report, left_out = training.report(speaker), _left_out(speaker)
    return {
        "settings": profile.model_dump(),
        "sizes": speaker.sizes(),
        "built_in": bool(prompts.built_in("sentences", profile.language)),
        "suggested_phrases": prompts.built_in("phrases", profile.language),
        "most_phrases": MAX_PHRASES,
        "prompts": len(prompts.picked(speaker)),
        "first_sentences": FIRST_SENTENCES,
        "recorded": len(sentences),
        "recorded_now": len(training.present_session(speaker)),
        "phrase_takes": {row.id: row.text for row in phrase_takes(speaker)},
        "name_takes": {row.id: row.text for row in speaker.rows("names")},
        "models": [
            {"id": key, "talks": bool(talking and one.path == talking.path)}
            | understanding(one.notes, len(sentences))
            for key, one in models.listed(speaker).items()
        ],
        "left_out": [
            catalogue.describe(row) | {"flags": [left_out[row.id]]} for row in sentences if row.id in left_out
        ],
        "voice": speech.voice_state(speaker),
        "report": report.exists() and report.stat().st_mtime,
    }


def takes(speaker: Speaker) -> list[dict[str, Any]]:
    """All the speaker's takes, the latest first, and then the removed ones."""
    left_out, listed = _left_out(speaker), []
    for removed, rows in ((False, speaker.rows()), (True, speaker.removed())):
        for row in reversed(rows):
            take = catalogue.describe(row)
            take["flags"] += [left_out[row.id]] if row.id in left_out else []
            listed.append(take | {"removed": removed})
    return listed


def _left_out(speaker: Speaker) -> dict[str, str]:
    return talking.notes.left_out if (talking := models.talking(speaker)) else {}
