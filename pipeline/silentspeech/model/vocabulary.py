"""Giving a trained model another lexicon or language-model text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.lexicon import map_to_phone_set, phones_of
from silentspeech.language.orders import BIGRAM, LOOP
from silentspeech.language.phrases import add_words
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model, source_digests
from silentspeech.model.names import with_broad_hmms
from silentspeech.model.transcripts import Transcripts, transcribe, users_lexicon
from silentspeech.wording import some


def transcripts_for(model: Model, recordings: Sequence[Recording], *, with_text: bool = False) -> Transcripts:
    """The recordings' words, pronounced by the recipe's lexicon, else the model's, else by rule."""
    recipe = model.recipe if with_text else model.recipe.model_copy(update={"lm_text": None})
    given = users_lexicon(recipe, [*model.lexicon, *(row.text for row in recordings)])
    transcripts = transcribe(recordings, recipe, {**model.lexicon, **_usable(model, given)}, model.held_out)
    generated = map_to_phone_set(transcripts.generated, model.acoustic.phones, recipe.language)
    return replace(transcripts, lexicon={**transcripts.lexicon, **generated}, generated=generated)


def with_new_language(model: Model, recordings: Sequence[Recording]) -> Model:
    """The model over its recipe's `lm_text` and `lexicon`. The tuned weights stay.

    Under a new text it is never `sure`, since no held-out take has measured that.
    """
    new_text = source_digests(model.recipe).get("lm_text") not in (None, model.sources.get("lm_text"))
    transcripts = transcripts_for(model, recordings, with_text=new_text)
    if not new_text:
        given = {
            word: transcripts.lexicon[word]
            for word in sorted(transcripts.lexicon.keys() - transcripts.generated)
        }
        vocabulary = set(model.language_model().vocabulary)
        new = {word: given[word] for word in given if word not in vocabulary}
        return replace(model.with_entries(_usable(model, new)), lexicon=_usable(model, given))
    held_out = {transcripts.words[row.id] for row in recordings if row.split != "train"}
    made = transcripts.estimate(model.sentences, held_out)
    lexicon = _usable(model, made.lexicon)
    listed = lexicon.keys() - model.lexicon - transcripts.generated.keys()
    hmms = with_broad_hmms(model.word_hmms, listed, lexicon, model.acoustic)
    hmms = {word: hmm for word, hmm in hmms.items() if word in lexicon}
    # A word loop that beat the old text says nothing about the new one.
    usual = model.language_model(BIGRAM)
    tuned = ((one, model.language_models.get(one.name, usual)) for one in made.models.values())
    models = by_name(
        replace(
            one.changed(partial(add_words, words=hmms)),
            weights=old.weights,
            verifier=old.verifier.for_other_text(),
        )
        for one, old in tuned
    )
    best = model.best_lm if model.best_lm in models.keys() - {LOOP} else list(models)[-1]
    return replace(
        model,
        lexicon=lexicon,
        language_models=models,
        best_lm=best,
        sentences=made.sentences,
        word_hmms=hmms,
    )


def _usable(model: Model, lexicon: Lexicon) -> Lexicon:
    if unknown := phones_of(lexicon) - set(model.acoustic.phones):
        words = [word for word in lexicon if phones_of({word: lexicon[word]}) & unknown]
        raise InputError(
            f"The model has no phone {some(sorted(unknown))}, which {some(words)} would need. "
            "Spell them in the phones of the model's lexicon.txt, or train again with this lexicon."
        )
    return lexicon
