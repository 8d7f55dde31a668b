import gzip

import pytest

import silentspeech
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError, UsageError
from silentspeech.formats.arpa import format_arpa
from silentspeech.language.ngram import estimate, perplexity
from silentspeech.model.recipe import load_recipe
from silentspeech.model.transcripts import transcribe

LEXICON = "le l ə\nchat ʃ a\ndort d ɔ ʁ\nchien ʃ j ɛ̃\naujourd'hui o ʒ u ʁ d ɥ i\n"


@pytest.fixture
def transcripts(tmp_path):
    """The transcripts and the rows of `texts`; `lexicon` and `lm_text` are the files' contents."""

    def make(*texts, **settings):
        for name in {"lexicon", "lm_text"} & settings.keys():
            (tmp_path / f"{name}.txt").write_text(settings[name], "utf-8")
            settings[name] = tmp_path / f"{name}.txt"
        rows = [Recording(f"s{n}", text, row=f"a.tsv, row {n}") for n, text in enumerate(texts, 2)]
        return transcribe(rows, load_recipe("standard", settings)), rows

    return make


def vocabulary(language):
    assert len({model.ngram.words for model in language.models.values()}) == 1
    return set(language.models["loop"].ngram.words[2:])


def test_held_out_sentences_leave_no_trace(transcripts):
    text = "Le chat mange.\nLE LOUP, HURLE !\nLe loup hurle\n"
    found, rows = transcripts("Le chat dort.", "Le loup hurle.", lexicon=LEXICON, language="fr", lm_text=text)
    language = found.language_models(rows[:1], rows[1:])
    assert set(found.generated) == {"mange", "loup", "hurle"}
    assert language.removed == 2
    expected = {"le", "chat", "mange", "dort", "chien", "aujourd'hui"}
    assert vocabulary(language) == set(language.lexicon) == expected
    clean, _ = transcripts("Le chat dort.", lexicon=LEXICON, language="fr", lm_text="Le chat mange.")
    assert format_arpa(language.models["trigram"].ngram) == format_arpa(
        clean.language_models(rows[:1], []).models["trigram"].ngram
    )
    assert found.language_models(rows[:1], rows[1:]) is language


def test_any_order_is_mixed_and_the_papers_bigram_is_of_the_text_alone(transcripts):
    given = {"lexicon": LEXICON, "lm_text": "le chien dort"}
    found, rows = transcripts("le chat dort", **given, lm={"order": 5})
    mixed = found.language_models(rows, []).models
    assert list(mixed) == ["loop", "bigram", "trigram", "4-gram", "5-gram"]
    alone = transcripts("le chat dort", **given, base="paper")[0].language_models(rows, [])
    plain = estimate([("le", "chien", "dort")], alone.lexicon, 2)
    assert (format_arpa(alone.models["bigram"].ngram), alone.sentences) == (format_arpa(plain), ())
    assert perplexity(mixed["5-gram"].ngram, [found.words["s2"]]) < perplexity(plain, [found.words["s2"]])


def test_the_vocabulary_can_be_narrowed_to_the_text(transcripts):
    found, rows = transcripts(
        "le chat dort", lexicon=LEXICON, lm_text="le chien", lm={"vocabulary": "text", "order": 2}
    )
    language = found.language_models(rows, [])
    assert list(language.models) == ["loop", "bigram"]
    assert vocabulary(language) == {"le", "chien"}
    assert set(language.lexicon) == {"le", "chien", "chat", "dort"}


def test_training_sentences_that_are_all_held_out_give_the_word_loop(transcripts, caplog):
    found, rows = transcripts("le chat dort", "Le chat dort !", lexicon=LEXICON)
    assert found.keys["s2"] == found.keys["s3"]
    language = found.language_models(rows[:1], rows[1:])
    assert language.removed == 1
    assert perplexity(language.models["bigram"].ngram, [found.words["s3"]]) == pytest.approx(6)
    assert "word loop" in caplog.text


def test_words_of_the_text_without_pronunciation_are_counted(transcripts, caplog):
    found, rows = transcripts("le chat", lexicon=LEXICON, lm_text="le loup dort\nle zèbre dort")
    assert "loup" not in vocabulary(found.language_models(rows, []))
    assert "2 of the 4 words of lm_text.txt" in caplog.text


def test_an_arpa_model_stands_for_the_text(transcripts, caplog):
    arpa = format_arpa(estimate([["LE", "LOUP"]] * 5, ["LE", "LOUP", "<unk>"], 2))
    found, rows = transcripts("le chat", language="fr", lm_text=arpa, lm={"mix": False})
    language = found.language_models(rows, [])
    assert list(language.models) == ["loop", "bigram"]
    assert vocabulary(language) == {"le", "loup", "chat"}
    assert perplexity(language.models["bigram"].ngram, [["le", "loup"]]) < 1.5
    assert "cannot be removed" in caplog.text


def test_a_gzipped_arpa_model_is_the_plain_one(tmp_path, monkeypatch):
    arpa, path = format_arpa(estimate([["le", "été"]] * 5, ["le", "été"], 2)), tmp_path / "model.arpa.GZ"
    packed, recipe = (
        gzip.compress(arpa.encode()),
        load_recipe("standard", {"language": "fr", "lm_text": path}),
    )
    path.write_bytes(packed)
    assert format_arpa(transcribe([], recipe).source) == arpa
    assert silentspeech.inspect(path)["order"] == 2
    path.write_bytes(gzip.compress("le été\n".encode()))
    assert transcribe([], recipe).source == [("le", "été")]
    for damaged in (packed[:-9], arpa.encode(), packed[:20] + bytes(40) + packed[60:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="cut short, damaged or no gzip"):
            transcribe([], recipe)
    path.write_bytes(gzip.compress(bytes(5000)))
    monkeypatch.setattr("silentspeech.files.MAX_TEXT_BYTES", 4999)
    with pytest.raises(InputError, match="unpacks to more"):
        transcribe([], recipe)


def test_missing_words_are_all_listed_with_their_rows(transcripts):
    found, rows = transcripts("le chat aujourdhui", "le zèbre", "Aujourdhui", lexicon=LEXICON)
    first, second = found.missing_words(rows)
    assert first.startswith(
        "a.tsv, row 2 (s2): 'aujourdhui' is not in lexicon.txt. Did you mean \"aujourd'hui\"?"
    )
    assert "row 4" in first
    assert "row 3 (s3): 'zèbre'" in second


def test_a_mark_of_silence_in_a_transcript_gets_its_own_remedy(transcripts):
    found, rows = transcripts("sil le chat sil", lexicon=LEXICON)
    (message,) = found.missing_words(rows)
    assert "marks a pause" in message


def test_awkward_words_reach_the_vocabulary(transcripts):
    words = ["'tis", "l'", '"oui"', "3e", "a\\b", "œuf", "sil", "sp", "."]
    found, rows = transcripts(
        " ".join(words), ".", "", lexicon="".join(f"{word} a\n" for word in words), language="fr"
    )
    assert found.words["s2"] == tuple(words)
    assert found.keys["s3"]
    assert not found.keys["s4"]
    assert vocabulary(found.language_models(rows, [])) == set(words)


def test_cmudict_follows_the_case_of_the_texts_and_loses_its_stress(transcripts):
    cmudict = ";;; comment\nTHE  DH AH0\nTHE(2)  DH AH1\nCAT  K AE1 T\n"
    found, _ = transcripts("The cat sat.", lexicon=cmudict, language="en")
    assert found.lexicon == {"the": [("DH", "AH")], "cat": [("K", "AE", "T")], "sat": [("S", "AE", "T")]}
    assert ["AE"] in found.phone_classes()
    assert transcripts("THE CAT", lexicon=cmudict)[0].words["s2"] == ("THE", "CAT")


def test_pronunciations_must_come_from_somewhere(transcripts, caplog):
    with pytest.raises(UsageError, match=r"--lexicon .* --language"):
        transcripts("le chat")
    with pytest.raises(InputError, match=r"lacks chat\. .*P1"):
        transcripts("le chat", lexicon="le P1 P2", language="fr")
    found, _ = transcripts("le", lexicon="le P1 P2", language="fr", lm_text="le chat")
    assert (found.generated, found.phone_classes()) == ({}, None)
    assert "would not go with it" in caplog.text
