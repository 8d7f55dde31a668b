import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.errors import InputError
from silentspeech.formats.dictionary import parse_dictionary
from silentspeech.language.lexicon import read_lexicon

SAMPA = {"deux": ["d 2"], "eux": ["2", "2 z"], "oeuf": ["9 f"], "a": ["a"]}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "lexicon").write_text(text, "utf-8")
        return {word: list(map(" ".join, own)) for word, own in read_lexicon(tmp_path / "lexicon").items()}

    return read


def test_the_montreal_forced_aligners_probabilities(shared, read):
    text = (shared / "data/awkward/probabilities.dict").read_text()
    assert read(text) == {"a": ["ey"], "again": ["ah g eh n"], "at": ["ae t"]}


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "numbers",
    [
        ["1 0.14 1 1"] * 5,
        ["1 0 1 1"] * 5,
        ["1"] * 5,
        ["1", "0.5", "1", "1", "1e-05"],
        ["0.99 0.1 2 1", "1 0.2 1.5 2", "1 1 1 1", "", "0.5 0 2 2"],
        ["0.9", "1 0.2 1 1", "", "1", ""],
        ["1 0,5"] * 5,
        ["120", "7", "2", "31", "9"],
    ],
)
def test_numbers_before_the_phones_are_no_phones_but_sampas_digits_are(read, separator, numbers):
    entries = [(word, phones) for word in SAMPA for phones in SAMPA[word]]
    lines = [[word, *own.split(), phones] for (word, phones), own in zip(entries, numbers, strict=True)]
    assert read("\n".join(map(separator.join, lines))) == SAMPA


@pytest.mark.parametrize(
    "text",
    [
        "to\t/t u/, /t ə/\na\t/eɪ/\ngo\t/ˈɡ oʊ/",
        "to [t u], [t ə]\na [eɪ]\ngo [ ɡ oʊ ]",
        "to [t u] [t ə]\na [eɪ]\ngo [ɡ oʊ]",
        "to\t/ˈtu/, /tə/\na\t/ˈeɪ/\ngo\t/ˈɡoʊ/",
        "to /t u, t ə/\na /eɪ/\ngo /ɡ oʊ/",
        "to t u, t ə\na eɪ\ngo ɡ oʊ",
        "to\tt u,t ə\na\teɪ\ngo\tɡ oʊ",
        "to 0.6 t u; 0.4 t ə\na 1 eɪ\ngo 1 ɡ oʊ",
        'word,pronunciation\nto,"/t u/, /t ə/"\na,/eɪ/\ngo,/ɡ oʊ/',
        "to\tt,u\nto\tt,ə\na\teɪ\ngo\tɡ,oʊ",
        "to [TO] t u, t ə\na [A] eɪ\ngo [GO] ɡ oʊ",
    ],
)
def test_delimiters_and_commas_are_no_phones(read, text):
    assert read(text) == {"to": ["t u", "t ə"], "a": ["eɪ"], "go": ["ɡ oʊ"]}


def test_phones_that_are_run_together_keep_their_diacritics(read):
    assert read("bonjour /bɔ̃.ʒuːʁ/\nzeit /t͡saɪtʰ/") == {"bonjour": ["b ɔ̃ ʒ uː ʁ"], "zeit": ["t͡s aɪ tʰ"]}


def test_a_spreadsheets_quotes_are_no_phones(read):
    assert read('"a"\t"1"\t"0.14"\t"ey"\n"at"\t"1"\t"0.2"\t"ae t"') == {"a": ["ey"], "at": ["ae t"]}


@pytest.mark.parametrize("line", ["go /ɡ oʊ/ verb", "go [ɡ oʊ] (US)", "go NaN 0.14 1 1 ɡ oʊ"])
def test_a_remark_or_a_stray_cell_is_an_error(read, line):
    with pytest.raises(InputError, match=r"row 2: .* holds more than phones"):
        read(f"a eɪ\n{line}")


def test_an_output_symbol_alone_is_no_pronunciation(read):
    with pytest.raises(InputError, match="row 2: 'B' has no phones"):
        read("A [A] ey\nB [B]\n")


@given(st.lists(st.sampled_from(["/a", "b/", "1", "c,", "2"]), min_size=1, max_size=4))
def test_a_models_own_phones_are_read_to_the_letter(phones):
    text = "".join(f"{word} {' '.join(phones)}\n" for word in "uv")
    assert parse_dictionary(text, "", phones) == {word: [tuple(phones)] for word in "uv"}


def test_a_spreadsheets_total_is_no_word():
    with pytest.raises(InputError, match="row 4: 'Total' has a number, 12, for phones"):
        parse_dictionary("bas\tb a\neux\t2\nlit\tl i\nTotal\t12\n", "lexicon")
