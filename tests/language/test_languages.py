import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.errors import UsageError
from silentspeech.language.lexicon import pronounce
from silentspeech.language.text import Normaliser


def phones(word, language):
    return " ".join(pronounce([word], language)[word][0])


@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [
        ("es", "cinco", "θ i n k o"),
        ("es-MX", "cinco", "s i n k o"),
        ("pt", "tia", "t i ɐ"),
        ("pt_br", "tia", "tʃ i æ"),
        ("en", "square", "s k w eh r"),
        ("en-GB", "square", "s k w eh ah"),
        ("no", "fem", "f ɛ m"),
        ("zh", "你", "n i2"),
    ],
)
def test_a_tag_chooses_the_voice_of_its_variety(language, word, expected):
    assert phones(word, language) == expected


@pytest.mark.parametrize("language", ["all", "variant", "e", "gmw/en"])
def test_what_is_no_language_chooses_no_voice(language):
    with pytest.raises(UsageError, match="no language"):
        pronounce(["a"], language)


@pytest.mark.parametrize(
    ("language", "typed", "expected"),
    [
        ("de", "1.000 und 2,5.", "eintausend und zwei komma fünf"),
        ("de", "-3,05 %, 10 000 €, $2", "minus drei komma null fünf % zehntausend € zwei $"),
        ("de", "1.2.20", "eins zwei zwanzig"),
        ("de-CH", "1'000 2.5", "eintausend zwei komma fünf"),
        ("es", "1.500 y 2,5", "mil quinientos y dos coma cinco"),
        ("es-MX", "1,500 y 2.5", "mil quinientos y dos punto cinco"),
        ("it", "2,5", "due virgola cinque"),
        ("pt", "16", "dezasseis"),
        ("pt-BR", "16", "dezesseis"),
        ("nb", "2,5", "to komma fem"),
        ("fr-BE", "81 et 92", "quatre vingt un et nonante deux"),
        ("fr-CH", "1'270", "mille deux cent septante"),
        ("ja", "1,500", "せんごひゃく"),
        ("zh", "1,500，2.5", "1500 2.5"),
        ("hi", "1,00,000", "100000"),
        ("am", "1,044,878", "1044878"),
    ],
)
def test_numbers_are_read_as_their_language_writes_them(language, typed, expected):
    words = Normaliser(language).words(typed)
    assert " ".join(words) == expected
    assert pronounce(words, language).keys() == set(words)


@given(st.sampled_from(["de", "es-MX", "ru", "zh", "am", "ja"]), st.text("0159.,' -%€a٣", max_size=20))
def test_expanding_numbers_twice_changes_nothing(language, text):
    words = Normaliser(language).words(text)
    assert Normaliser(language).words(" ".join(words)) == words


@pytest.mark.parametrize(
    ("language", "word"), [("ja", "日本語"), ("am", "፲፪"), ("de", "москва"), ("ru", "қазақ"), ("ko", "韓")]
)
def test_what_the_voice_cannot_read_is_an_error(ssi, tmp_path, language, word):
    (tmp_path / "text").write_text(word, "utf-8")
    done = ssi("lexicon", tmp_path / "text", "--language", language)
    assert done.status == 1 and f"{word} cannot be read in '{language}'" in done.err


def test_a_stray_foreign_word_in_a_long_text_is_only_named(ssi, tmp_path):
    (tmp_path / "text").write_text("guten tag\n" * 200 + "москва\n", "utf-8")
    done = ssi("lexicon", tmp_path / "text", "--language", "de")
    assert done.status == 0 and "москва" in done.err and "москва" not in done.out


@pytest.mark.parametrize("language", ["en", "fr", "de"])
@pytest.mark.parametrize(("name", "plain"), [("nguyễn", "nguyen"), ("trần", "tran"), ("đặng", "dang")])
def test_a_name_with_unknown_letters_is_not_spelt_out(language, name, plain):
    assert phones(name, language) == phones(plain, language)


def test_letters_that_the_voice_knows_keep_their_sounds():
    assert phones("₂", "fr") == "d ø"
    assert phones("żółć", "pl") == "ʒ u w tɕ"
    assert phones("nguyễn", "vi") != phones("nguyen", "vi")
