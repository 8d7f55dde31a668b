import itertools
import json
from collections import Counter

import pytest

import synthetic
from silentspeech.corpus.recording import Recording
from silentspeech.formats.arpa import parse_arpa
from silentspeech.model.recipe import load_recipe
from silentspeech.model.transcripts import transcribe
from silentspeech.simulate.corpus import simulate_corpus

SENTENCES = [
    f"{who} {does}, à 8 h, {what} {where} !"
    for who, does, what, where in itertools.product(
        ["M. Durand", "L’infirmière", "Notre voisin", "Une enfant"],
        ["cherche", "dessine", "apporte", "photographie"],
        ["des œufs frais", "le vieux fauteuil", "une montagne bleue"],
        ["dans la cuisine du chalet", "pour les gens du quartier"],
    )
]


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("\n".join([*SENTENCES, SENTENCES[0].upper(), "Trop court.", "Très long, " * 12]), "utf-8")
    return path


def read_prompts(folder):
    header, *rows = (line.split("\t") for line in (folder / "prompts.tsv").read_text("utf-8").splitlines())
    assert header == ["id", "text", "split"]
    return [Recording(name, text, split=split) for name, text, split in rows]


@pytest.mark.parametrize("recipe", ["paper", "standard"])
def test_prompts_and_all_that_a_run_needs(ssi, text, tmp_path, recipe):
    out = tmp_path / "out"
    done = ssi("prompts", text, out, "--count", 80, "--recipe", recipe)
    assert done.status == 0
    assert "100.0%" in done.out
    assert "in 96 candidates" in done.out
    rows = read_prompts(out)
    assert len({row.text for row in rows} & set(SENTENCES)) == len(rows)
    assert Counter(row.split for row in rows) == {"train": 55, "dev": 20, "test": 5}
    assert (out / "coverage.png").read_bytes().startswith(b"\x89PNG")

    script = transcribe(rows, load_recipe(out / "text.yaml"))
    assert not script.generated
    assert len(script.source) == 96 - 25
    assert script.language_models([], [row for row in rows if row.split != "train"]).removed == 0


def test_words_of_held_out_prompts_alone_stay_out_of_the_vocabulary(ssi, tmp_path):
    names = ["".join(letters) + "on" for letters in itertools.product("bdlm", "aiou", "rt")]
    typed = [f"Notre voisin apporte un {name} bleu pour tous les gens du quartier." for name in names]
    (tmp_path / "a.txt").write_text("\n".join(typed), "utf-8")
    assert ssi("prompts", tmp_path / "a.txt", tmp_path / "out", "--language", "fr").status == 0
    rows = read_prompts(tmp_path / "out")
    train, held_out = ([row for row in rows if (row.split == "train") == side] for side in (True, False))
    files = {"lexicon": tmp_path / "out" / "lexicon.txt", "lm_text": tmp_path / "out" / "lm.txt"}
    for settings in (files, files | {"language": "fr"}):
        script = transcribe(rows, load_recipe("standard", settings))
        vocabulary = set(script.language_models(train, held_out).models["bigram"].ngram.words)
        assert vocabulary & set(names) == {row.text.split()[4] for row in train} < set(names)
        assert not script.missing_words(train)


def test_prompts_that_may_have_been_recorded_are_not_replaced(ssi, text, tmp_path):
    out = tmp_path / "out"
    assert "about 2 minutes" in ssi("prompts", text, out, "--minutes", 2).out
    before = read_prompts(out)
    (out / "recordings.tsv").write_text("id\n")
    assert ssi("prompts", text, out, "--minutes", 2).status == 0
    refused = ssi("prompts", text, out, "--count", 500)
    assert refused.status == 1
    assert "fewer than were asked for" in refused.err
    assert "holds other prompts" in refused.err
    assert read_prompts(out) == before
    (out / "lexicon.txt").write_text("corrected k o\n")
    assert "your edits to lexicon.txt" in ssi("prompts", text, out, "--minutes", 2).err


@pytest.mark.parametrize(
    ("content", "options", "status", "cause"),
    [
        ("\n…\n", [], 1, "holds no words"),
        ("Trop court.", ["--language", "fr"], 1, "prompts.shortest"),
        ("Zwölf Boxkämpfer jagen Viktor quer über den großen Sylter Deich.", [], 2, "--language"),
    ],
)
def test_a_text_that_gives_no_prompts(ssi, tmp_path, content, options, status, cause):
    (tmp_path / "a.txt").write_text(content, "utf-8")
    refused = ssi("prompts", tmp_path / "a.txt", tmp_path / "out", *options)
    assert refused.status == status
    assert cause in refused.err


def test_lexicon_and_lm(ssi, tmp_path):
    (tmp_path / "a.txt").write_text("Two cats. 2 dogs!")
    (tmp_path / "own.txt").write_text("cats k æ t s\nowl aʊ l\nshy ʃ aɪ\n", "utf-8")
    options = (tmp_path / "a.txt", "--language", "en", "--lexicon", tmp_path / "own.txt")
    assert ssi("lexicon", *options).out == "cats k æ t s\ndogs d ɑ ɡ z\ntwo t u\n"
    assert ssi("lexicon", *options, "--generated").out == "dogs d ɑ ɡ z\ntwo t u\n"
    for name, order in (("loop", 1), ("bigram", 2), ("trigram", 3)):
        model = parse_arpa(ssi("lm", *options, "--lm", name).out, name)
        assert (model.words[2:], len(model.orders)) == (("cats", "dogs", "owl", "shy", "two"), order)


def test_simulated_prompts_are_recognised_with_no_file_edited(ssi, text, tmp_path):
    assert ssi("prompts", text, tmp_path / "prompts", "--count", 24).status == 0
    typed = [row.text for row in read_prompts(tmp_path / "prompts")]
    options = {"speakers": 1, "sessions": 1, "modes": ["silent"], "held_out": (0.1, 0.15)}
    table = simulate_corpus(
        tmp_path / "corpus", typed, {}, sizes={"tongue": (48, 36), "lips": (48, 36)}, **options
    )
    done = ssi("run", table, tmp_path / "out", "--language", "fr", "--recipe", "paper", "--jobs", 1)
    assert done.status == 0, done.err
    results = tmp_path / "out" / "s1"
    score = ssi("score", results / "test.reference.tsv", results / "test.bigram.tsv", "--json")
    assert json.loads(score.out)["accuracy"] > 80
    assert "huit ɥ i t\n" in (tmp_path / "out" / "generated-pronunciations.txt").read_text("utf-8")


def test_awkward_words_are_trained_decoded_and_printed(ssi, tmp_path):
    words = ["'tis", "l'", '"oui"', "3e", "a\\b", "œuf", "sil", "sp", "."]
    lexicon = dict(zip(words, map(" ".join, itertools.product("bml", "aiu")), strict=True))
    table = synthetic.write_corpus(tmp_path, splits=(60, 6, 12), lexicon=lexicon, noise=0.2)
    done = ssi("run", table, tmp_path / "out", "--lexicon", tmp_path / "lexicon.txt", "--recipe", "paper")
    assert done.status == 0, done.err
    rows = (line.split("\t") for line in table.read_text("utf-8").splitlines())
    said = [f"{name}\t{text}" for name, _, split, text, _ in rows if split == "test"]
    assert set(words) <= set(" ".join(said).split())
    assert (tmp_path / "out" / "ann" / "test.bigram.tsv").read_text("utf-8").splitlines() == said
