import textwrap

import pytest

from silentspeech.errors import InputError
from silentspeech.language.sentences import guess_language, read_sentences

SENTENCES = [
    "M. Roy est arrivé hier soir par le dernier train, avec ses deux filles.",
    "« Où allez-vous donc de si bon matin, mon cher voisin ? »",
    "Il a payé 3.50 francs pour une place dans la salle du fond !",
    "Personne ne l’a revu depuis ce jour-là, et nous en parlons encore.",
]
LAYOUTS = {
    "numbered": "".join(f"{n}. {sentence}\n" for n, sentence in enumerate(SENTENCES, 9)),
    "lines": "\n".join(SENTENCES),
    "blank lines": "\r\n\r\n".join(SENTENCES) + "\r\n",
    "paragraph": " ".join(SENTENCES),
    "wrapped": textwrap.fill(" ".join(SENTENCES), 48, break_on_hyphens=False),
    "ids": "".join(f"s{n}\t{sentence}\n" for n, sentence in enumerate(SENTENCES)),
    "table": "Title\n\nID;Text\n" + "".join(f'{n};"{sentence}"\n' for n, sentence in enumerate(SENTENCES)),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_sentences_as_typed(tmp_path, layout, encoding):
    (tmp_path / "text.txt").write_bytes(LAYOUTS[layout].encode(encoding))
    assert read_sentences(tmp_path / "text.txt", "fr") == SENTENCES


def test_tei_is_read_without_header_and_notes(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><title>No</title></teiHeader><text>'
        "<u>Il <hi>fait</hi> beau<note>no</note>. Sors &amp; joue.</u>"
        "<u><choice><sic>ouais</sic><corr>oui</corr></choice><pause/>merci</u></text></TEI>"
    )
    assert read_sentences(tmp_path / "a.xml") == ["Il fait beau.", "Sors & joue.", "oui merci"]


def test_transcriber_is_read_in_its_declared_encoding(tmp_path):
    (tmp_path / "a.trs").write_bytes(
        '<?xml version="1.0" encoding="ISO-8859-15"?><!DOCTYPE Trans SYSTEM "trans-14.dtd"><Trans><Turn>'
        '<Sync time="0"/>un œuf<Event desc="b"/>frais\n<Sync time="2"/>merci</Turn></Trans>'.encode(
            "iso-8859-15"
        )
    )
    assert read_sentences(tmp_path / "a.trs") == ["un œuf frais", "merci"]


def test_entities_are_not_resolved(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    (tmp_path / "a.xml").write_text('<!DOCTYPE TEI [<!ENTITY e SYSTEM "other.txt">]><TEI><p>&e;</p></TEI>')
    with pytest.raises(InputError, match="the entity &e; is not read"):
        read_sentences(tmp_path / "a.xml")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<TEI><p>a</TEI>", "not well-formed"),
        ("<TEI>" + "<p>" * 999, "not well-formed"),
        ("a\0b", "not text"),
    ],
)
def test_what_is_not_text_is_refused(tmp_path, content, cause):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_sentences(tmp_path / "a.txt")


def test_only_plain_french_or_english_is_guessed():
    assert guess_language(SENTENCES) == "fr"
    assert guess_language(["She went to the market and bought some of it."]) == "en"
    assert (
        guess_language(["Il treno per Roma parte alle nove, e le ragazze sono già qui con la madre."]) is None
    )
    assert guess_language(["La casa de mi madre está en un pueblo que no conoces."]) is None
