import pytest

from silentspeech.errors import InputError
from silentspeech.language.lexicon import phones_of, read_lexicon
from silentspeech.language.phones import identify


def test_a_liaison_goes_back_to_the_word_it_ends(tmp_path):
    lines = ["<s> ## [Z]", "les llei [D]", "îles zziill [N]", "pause ##", "pause ppauzz [N]", "<FIN> ???? []"]
    (tmp_path / "a.pho").write_bytes("\r\n".join(lines).encode("latin-1"))
    assert read_lexicon(tmp_path / "a.pho") == {
        "les": [("ll", "ei"), ("ll", "ei", "zz")],
        "îles": [("ii", "ll")],
        "pause": [("pp", "au", "zz")],
    }


def test_half_a_phone_is_refused(tmp_path):
    (tmp_path / "a.pho").write_text("le llee [D]\nla lla [D]\n")
    with pytest.raises(InputError, match="row 2: 'la'"):
        read_lexicon(tmp_path / "a.pho")


@pytest.mark.parametrize(
    ("name", "word", "variants"),
    [
        ("test.pho", "est", ["ei", "ei tt"]),
        ("test.pho", "été", ["ei tt ei"]),
        ("manual-example.pho", "un", ["un"]),
        ("manual-lexicon.pho", "couvent", ["kk ou vv", "kk ou vv an"]),
    ],
)
def test_real_output(shared, name, word, variants):
    lexicon = read_lexicon(shared / "data/lia-phon" / name)
    assert [" ".join(variant) for variant in lexicon[word]] == variants
    assert identify(phones_of(lexicon)).name == "lia_phon"
    assert not {"pause", "<s>", "<FIN>"} & lexicon.keys()
