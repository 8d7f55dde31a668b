"""Saying a pronunciation, so that it can be checked by ear."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from silentspeech.errors import InputError
from silentspeech.language import espeak
from silentspeech.model.model import Model
from silentspeech.model.names import language_of
from silentspeech.synthesis.wav import encode_wav

_EXAMPLES = 30
"""Words of the lexicon from which espeak-ng's name for each phone is found."""


def say_phones(model: Model, phones: Sequence[str]) -> bytes:
    """`phones`, which are the model's, as espeak-ng says them: the content of a 16-bit mono WAV file."""
    language = language_of(model.recipe.language, model.acoustic)
    if not language:
        raise InputError(
            "The model's phones are of no known language. Train it with --language to hear them."
        )
    names = _espeak_names(model, set(phones), language)
    if unknown := [phone for phone in phones if phone not in names]:
        raise InputError(f"No word of the model has the phone '{unknown[0]}'. Use those of its lexicon.txt.")
    return encode_wav(
        *espeak.speak(f"[['{'|'.join(map(names.__getitem__, phones))}]]", language, phonemes=True)
    )


def _espeak_names(model: Model, phones: set[str], language: str) -> dict[str, str]:
    """For each phone, what espeak-ng most often has in its place. That serves any notation of phones."""
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    # An added word's pronunciation may be a correction of espeak-ng's, so such words come last.
    lexicon = sorted(model.lexicon.items(), key=lambda entry: entry[0] in model.word_hmms)
    for phone in phones:
        examples = [(word, variants[0]) for word, variants in lexicon if phone in variants[0]][:_EXAMPLES]
        read = espeak.transcribe([word for word, _ in examples], language, ipa=False)
        for (word, ours), text in zip(examples, read, strict=True):
            if theirs := [
                name for part in text.split() if (name := part.strip("',%=_:!|")) and name[0] != "("
            ]:
                weight = 1 + 9 * (len(theirs) == len(ours) and word not in model.word_hmms)
                votes[phone][theirs[int((ours.index(phone) + 0.5) * len(theirs) / len(ours))]] += weight
    return {phone: counts.most_common(1)[0][0] for phone, counts in votes.items()}
