import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.language.held_out import without_held_out
from silentspeech.language.text import Normaliser, sentence_key


@pytest.mark.parametrize(
    ("language", "typed", "said"),
    [
        ("fr", "L’Œuf d'aujourd’hui, a-t-il « bon » goût ?", "l' oeuf d' aujourd'hui a t il bon goût"),
        ("fr", "e\u0301te\u0301 ﬁni, quelqu'un", "été fini quelqu'un"),
        ("fr", "Me voici chez Me Roy & Cie", "me voici chez maître roy et compagnie"),
        ("fr", "M. Roy et Mme Roy, n° 12", "monsieur roy et madame roy numéro douze"),
        ("fr", "3,50 € le 1er mai", "trois euros cinquante le premier mai"),
        ("fr", "1 000 000 € à 21 h 05", "un million d' euros à vingt et une heures cinq"),
        ("fr", "Louis XIV, XIXe siècle, 3e", "louis quatorze dix neuvième siècle troisième"),
        (
            "fr",
            "-5 °C le 14/07/1789",
            "moins cinq degrés le quatorze juillet mille sept cent quatre vingt neuf",
        ),
        ("fr-CH", "3,14 % et 007", "trois virgule quatorze pour cent et zéro zéro sept"),
        ("en", "Mr. O'Neil's 2nd car, in 1999", "mister o'neil's second car in nineteen ninety nine"),
        ("en", "'Hello,' 'tis the dogs' well-known 50%", "hello 'tis the dogs well known fifty percent"),
        (
            "en",
            "$1,200 at 10:05, St. Paul St.",
            "one thousand two hundred dollars at ten oh five saint paul street",
        ),
        ("fr", "№ 2 : 20 ℃, 16 ㎡", "numéro deux vingt degrés seize mètres carrés"),
        ("de", "21 Straßen", "einundzwanzig straßen"),
        (None, "<s> Bin 3, now! </s>", "bin 3 now"),
    ],
)
def test_text_is_spelt_as_it_is_said(language, typed, said):
    assert Normaliser(language).words(typed) == tuple(said.split())


@pytest.mark.parametrize("language", [None, "fr", "en"])
def test_words_of_the_lexicon_stay_as_they_are(language):
    known = ["'tis", "l'", "aujourd'hui", '"oui"', "3e", "a\\b", "œuf", "sil", "sp", ".", "Paris", "week-end"]
    normaliser = Normaliser(language, known)
    assert normaliser.words(" ".join(known)) == tuple(known)
    assert normaliser.words("Aujourd’hui, (OEUF) paris. Week-end!") == (
        "aujourd'hui",
        "œuf",
        "Paris",
        "week-end",
    )


@given(
    st.sampled_from([None, "fr", "en"]),
    st.text("aelMLIXœé'’-., 0129€%:/°h\"", max_size=25) | st.text(max_size=9),
)
def test_normalising_twice_changes_nothing(language, text):
    normaliser = Normaliser(language)
    words = normaliser.words(text)
    assert normaliser.words(" ".join(words)) == words


def test_a_sentence_has_one_key_however_it_is_typed():
    assert sentence_key("C’est l'ÉTÉ, non ?") == sentence_key("c' est l' e\u0301te\u0301 non")
    assert sentence_key("il a") != sentence_key("il à")


def test_held_out_sentences_are_found_in_any_typing():
    normaliser = Normaliser("fr")
    text = ["LE CHAT DORT !", "Il pleut. Le chat dort.", "le chat", "dort", "Quand le chat dort, on joue."]
    kept, found = without_held_out(normaliser.sentences(text), [normaliser.words("Le chat dort")])
    assert (kept, found) == ([("il", "pleut"), ("quand", "le", "chat", "dort", "on", "joue")], 3)


def test_a_long_held_out_sentence_goes_from_inside_another():
    held = tuple("abcde")
    assert without_held_out([("x", *held, "y", "z")], [held]) == ([("x",), ("y", "z")], 1)


@pytest.mark.parametrize("language", [None, "en"])
def test_non_speech_tags_are_no_words_unless_the_lexicon_lists_them(language):
    typed = "[T]he [cough] cough<unk>, {lip smack} ++UM++ &=laughs <<stops>> [2 s]"
    assert Normaliser(language, ["cough", "unk"]).words(typed) == ("the", "cough", "stops")
    assert Normaliser(language, ["<UNK>"]).words(typed) == ("the", "cough", "<UNK>", "stops")


def test_no_text_command_spells_out_a_tag(ssi, tmp_path):
    text = tmp_path / "text"
    text.write_text("yes [cough] please\nno <unk> thanks\n{breath} good night\ngood day\n")
    outputs = [ssi(command, text, "--language", "en").out for command in ("lexicon", "lm")]
    assert all("please" in output for output in outputs)
    ssi("prompts", text, tmp_path / "out", "--language", "en", "--set", "prompts.shortest=2")
    outputs += [(tmp_path / "out" / name).read_text() for name in ("prompts.tsv", "lm.txt", "lexicon.txt")]
    assert not [word for word in ("cough", "unk", "breath") if word in "".join(outputs)]
