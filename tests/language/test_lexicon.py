import zlib

import jiwer
import pytest

from silentspeech.errors import InputError, UsageError
from silentspeech.language.lexicon import map_to_phone_set, phones_of, pronounce, read_lexicon
from silentspeech.language.phones import identify, known_classes, notations, read_classes, to_ipa
from silentspeech.language.verbaliser import conventions
from silentspeech.resources import data_folder


def said(word, language, beside=None):
    return [" ".join(variant) for variant in pronounce([word], language, beside)[word]]


def lexicon_of(phones):
    return {"word": [tuple(phones.split())]}


@pytest.mark.parametrize(
    ("word", "variants"),
    [
        ("les", ["l e", "l e z"]),
        ("grand", ["ɡ ʁ ɑ̃", "ɡ ʁ ɑ̃ t"]),
        ("et", ["e"]),
        ("l'", ["l"]),
        ("petite", ["p ə t i t", "p t i t"]),
        ("samedi", ["s a m ə d i", "s a m d i"]),
        ("vendredi", ["v ɑ̃ d ʁ ə d i"]),
        ("quatre", ["k a t ʁ", "k a t ʁ ə"]),
        ("pluie", ["p l ɥ i"]),
        ("agneau", ["a ɲ o"]),
        ("crier", ["k ʁ i j e"]),
        ("parking", ["p a ʁ k i ŋ"]),
    ],
)
def test_french(word, variants):
    assert said(word, "fr") == variants


@pytest.mark.parametrize("language", ["fr", "en"])
def test_loanwords_and_tables_stay_inside_the_phone_set(language):
    words = ["thriller", "football", "washington", "whisky", "croissant", "señor", "loch", "button", "fire"]
    words += conventions(language)["pronunciations"]
    lexicon = pronounce(words, language)
    assert list(lexicon) == words
    assert phones_of(lexicon) <= {names[0] for names in notations(language)[0].names.values()}
    lines = (data_folder("lexicon") / f"{language}-classes.txt").read_text("utf-8").splitlines()
    classed = {phone for line in lines if line[0] != "#" for phone in line.split()}
    assert classed == set(notations(language)[0].names)


def test_french_agrees_with_lexique(shared):
    """On words that were not looked at when the rules were written."""
    lexique = read_lexicon(shared / "bench/paper-scale/lexicon.txt")
    words = [word for word in lexique if zlib.crc32(word.encode()) % 4 == 1]
    merged = {"ee": "e", "oo": "o", "oe": "eu"}
    reference, generated = (
        [" ".join(merged.get(phone, phone) for phone in lexicon[word][0]) for word in words]
        for lexicon in (lexique, pronounce(words, "fr", lexique))
    )
    assert jiwer.wer(reference, generated) < 0.01


def test_english_agrees_with_cmudict_on_grid(shared):
    cmudict = read_lexicon(shared / "data/grid-s1/lexicon.txt")
    generated = pronounce(cmudict, "en")
    assert {word for word in cmudict if generated[word][0] != cmudict[word][0]} == {"z", "zero"}


@pytest.mark.parametrize(
    ("language", "word", "phones", "expected"),
    [
        ("fr", "chanson", "zh on ee r", "sh an s on"),
        ("fr", "chanson", "jj ou rr aa", "ch an ss on"),
        ("fr", "chanson", "Z u R E @", "S a~ s o~"),
        ("fr", "gare", "ʒ u r g", "g a r"),
        ("en", "shoe", "HH AH L OW", "SH UW"),
        ("en", "shoe", "h ə l oʊ uː", "ʃ uː"),
    ],
)
def test_generated_words_take_the_lexicons_notation(language, word, phones, expected):
    assert said(word, language, lexicon_of(phones)) == [expected]


def test_a_full_lexicon_without_a_phone_is_not_given_it():
    phones = [names[0] for names in notations("fr")[0].names.values() if names[0] != "œ̃"]
    assert said("brun", "fr", lexicon_of(" ".join(phones))) == ["b ʁ ɛ̃"]


@pytest.mark.parametrize(
    ("language", "phones"),
    [("fr", "P1 P2 P3"), ("fr", "hh ah l ow"), ("de", "hh ah l ow"), ("fr", "p t k b d a i u o e m n CH")],
)
def test_two_phone_sets_are_never_mixed(language, phones):
    with pytest.raises(InputError, match="would not go with it"):
        pronounce(["chanson"], language, lexicon_of(phones))


def test_other_languages_and_alphabets():
    assert said("casa", "es") == ["k a s a"]
    assert pronounce(["москва", "a" * 99, "_"], "fr") == {}
    with pytest.raises(UsageError, match="no language 'xx'"):
        pronounce(["a"], "xx")


def test_classes_come_in_the_lexicons_names():
    classes = known_classes(["P", "B", "M", "AH0", "AH1", "SH"])
    assert ["B", "M", "P"] in classes
    assert ["AH0", "AH1"] in classes
    assert ["bb", "mm", "pp"] in known_classes(["pp", "bb", "mm", "aa", "ch"])
    assert known_classes(["P1", "P2"]) is None
    assert to_ipa(["ee", "x", "zh"]) == {"ee": "ɛ", "x": "ə", "zh": "ʒ"}
    assert identify(["ee", "ii", "ch"]).name == "lia_phon"


def test_a_file_of_classes(tmp_path):
    path = tmp_path / "classes.txt"
    path.write_text("# lips\np b m\n\nf,v\nb p m\nzz\n")
    assert read_classes(path, {*"pbmfva"}) == [["b", "p", "m"], ["f", "v"]]
    with pytest.raises(InputError, match="few or none of the lexicon's phones"):
        read_classes(path, {"pp", "bb", "mm", "zz"})


def test_a_phone_that_a_model_lacks_becomes_its_nearest():
    phones = ["sil", "sp", "a", "i", "f", "k", "m", "œ"]
    assert map_to_phone_set({"veux": [("v", "ø")], "ma": [("m", "a")]}, phones, "fr") == {
        "veux": [("f", "œ")],
        "ma": [("m", "a")],
    }


@pytest.mark.parametrize(
    ("above", "separator"),
    [
        ("Lexique du corpus 2024\n", " "),
        ("French lexicon\n\n", " "),
        ("Lexicon report;\n;\nword;pronunciation\n", ";"),
        ("# v2\nPronouncing dictionary\nExported on Monday\n", "\t"),
    ],
)
def test_a_title_is_no_entry(tmp_path, caplog, above, separator):
    clean = {"bas": [("b", "a")], "du": [("d", "y")], "lit": [("l", "i")]}
    entries = "".join(f"{word}{separator}{' '.join(said)}\n" for word, (said,) in clean.items())
    (tmp_path / "lexicon").write_text(above + entries)
    assert read_lexicon(tmp_path / "lexicon") == clean and not caplog.messages


@pytest.mark.parametrize("first", ["<unk> garbage", "ah AA1 HH", "NOISE garbage"])
def test_a_first_entry_with_phones_of_its_own_stays(tmp_path, caplog, first):
    (tmp_path / "lexicon").write_text(f"{first}\nbas b a\nlit l i\n")
    assert first.split()[0] in read_lexicon(tmp_path / "lexicon")
    assert ("row 1 is read as the word 'NOISE'" in caplog.text) == first.startswith("NOISE")
