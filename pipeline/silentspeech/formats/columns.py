"""Other names that people give to the columns of a corpus table or a file of transcripts."""

import re

_SYNONYMS = {
    "id": "utt utteranceid key file filename recording",
    "text": "transcript transcription texte",
    "speaker": "spk spkr participant subject subj talker patient person informant client volunteer user "
    "locuteur locutrice sujet sprecher proband hablante locutor participante parlante spreker",
    "split": "set subset partition fold dataset ensemble",
    "session": "sess séance sitzung",
    "repetition": "rep répétition",
}
_COLUMNS = {name: column for column, names in _SYNONYMS.items() for name in (column, *names.split())}
_AFFIXES = re.compile(r"(?:id|no|code|nom)?(?P<stem>.+?)(?:s|id|name|code|label|number|num|nr|no)?")


def usual_name(name: str) -> str | None:
    """The column that a header's cell means: `speaker` for `Participant ID`; None for `participant_age`."""
    joined = re.sub(r"[\W_]", "", name.lower())
    found = _AFFIXES.fullmatch(joined)
    return _COLUMNS.get(joined) or (_COLUMNS.get(found["stem"]) if found else None)
