"""Giving a trained model another lexicon or language-model text."""

from collections.abc import Sequence
from dataclasses import replace

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.lexicon import map_to_phone_set, phones_of
from silentspeech.language.ngram import restrict
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model, source_digests
from silentspeech.model.transcripts import Transcripts, transcribe, users_lexicon
from silentspeech.wording import some


def transcripts_for(model: Model, recordings: Sequence[Recording], *, with_text: bool = False) -> Transcripts:
    """The recordings' words, pronounced by the recipe's lexicon, else the model's, else by rule."""
    recipe = model.recipe if with_text else model.recipe.model_copy(update={"lm_text": None})
    given = users_lexicon(recipe, [*model.lexicon, *(row.text for row in recordings)])
    transcripts = transcribe(recordings, recipe, {**model.lexicon, **_usable(model, given)})
    generated = map_to_phone_set(transcripts.generated, model.acoustic.phones, recipe.language)
    return replace(transcripts, lexicon={**transcripts.lexicon, **generated}, generated=generated)


def with_new_language(model: Model, recordings: Sequence[Recording]) -> Model:
    """The model over its recipe's `lm_text` and `lexicon`. The tuned weights stay."""
    new_text = source_digests(model.recipe).get("lm_text") not in (None, model.sources.get("lm_text"))
    transcripts = transcripts_for(model, recordings, with_text=new_text)
    if new_text:
        made = transcripts.language_models([], [row for row in recordings if row.split != "train"])
        lexicon, own = made.lexicon, model.language_models
        models = [
            replace(one, weights=own.get(one.name, model.language_model()).weights)
            for one in made.models.values()
        ]
    else:
        lexicon = {
            word: spellings
            for word, spellings in transcripts.lexicon.items()
            if word not in transcripts.generated
        }
        models = [
            one.changed(lambda ngram: restrict(ngram, lexicon)) for one in model.language_models.values()
        ]
    return replace(model, lexicon=_usable(model, lexicon), language_models=by_name(models))


def _usable(model: Model, lexicon: Lexicon) -> Lexicon:
    if unknown := phones_of(lexicon) - set(model.acoustic.phones):
        words = [word for word in lexicon if phones_of({word: lexicon[word]}) & unknown]
        raise InputError(
            f"The model has no phone {some(sorted(unknown))}, which {some(words)} would need. "
            "Spell them in the phones of the model's lexicon.txt, or train again with this lexicon."
        )
    return lexicon
