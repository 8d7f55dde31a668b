import io
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import silentspeech
import synthetic
from silentspeech.corpus.table import write_corpus
from silentspeech.formats.parameters import write_parameters
from silentspeech.language.ngram import estimate, perplexity
from silentspeech.language.phrases import add_uses, add_words
from silentspeech.model.scorers import BlendScorer
from silentspeech.synthesis.pronunciation import _espeak_names

# The name is said otherwise than it is written, with shapes that no trained word has.
SAID = {**synthetic.LEXICON, "lili": "k o t e", "loulou": "l u"}


def takes(folder, name, count, seed, shown=None):
    """A table of sentences that hold `name`. The frames have `shown` in its place, if that is given."""
    random, lines = np.random.default_rng(seed), ["id\ttext\tfeatures"]
    for number in range(count):
        words = random.choice(list(synthetic.LEXICON), 3).tolist()
        words.insert(number % 4, "{}")
        frames = synthetic.frames_of(" ".join(words).format(name if shown is None else shown), random, SAID)
        write_parameters(folder / f"{seed}-{number}.htk", frames, 60)
        lines.append(f"t{number}\t{' '.join(words).format(name)}\t{seed}-{number}.htk")
    (folder / f"{seed}.tsv").write_text("\n".join(lines))
    return folder / f"{seed}.tsv"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    table = synthetic.write_corpus(folder)
    recipe = silentspeech.load_recipe(changes={"lexicon": folder / "lexicon.txt", "language": "fr"})
    silentspeech.train(table, folder / "model", recipe, jobs=1)
    return folder / "model"


def found(model, table, name="lili", **options):
    return sum(name in one.words for one in silentspeech.decode(model, table, jobs=1, **options).values())


@pytest.mark.parametrize("command", ["teach", "adapt"])
def test_a_taught_name_is_found_in_new_sentences_and_hardly_elsewhere(trained, ssi, tmp_path, command):
    done = ssi(command, trained, takes(tmp_path, "Lili", 5, 0, "lili"), tmp_path / "new", "--jobs", 1)
    assert "lili /l i l i/, learnt from 5 takes." in done.out + done.err
    assert found(tmp_path / "new", takes(tmp_path, "lili", 10, 1)) >= 9
    assert found(tmp_path / "new", trained.parent / "recordings.tsv") <= 2  # of 54
    (tmp_path / "text.txt").write_text("ami bas mou")
    assert found(tmp_path / "new", tmp_path / "1.tsv", changes={"lm_text": tmp_path / "text.txt"}) >= 9
    assert ssi("align", tmp_path / "new", tmp_path / "1.tsv", tmp_path / "times", "--jobs", 1).status == 0


def test_a_name_that_looks_like_another_word_is_reported(trained, tmp_path):
    [[lesson]] = silentspeech.teach(
        trained, takes(tmp_path, "loulou", 5, 0), tmp_path / "new", jobs=1
    ).values()
    assert (lesson.word, lesson.looks_like) == ("loulou", "loup")


@pytest.mark.parametrize(
    ("count", "shown", "cause"), [(2, None, "needs 3 takes, and has 2"), (5, "", "do not show it")]
)
def test_takes_that_teach_nothing_are_refused(trained, ssi, tmp_path, count, shown, cause):
    done = ssi("teach", trained, takes(tmp_path, "lili", count, 0, shown), tmp_path / "new", "--word", "lili")
    assert (done.status, cause in done.err) == (1, True)
    assert not (tmp_path / "new" / "model.json").exists()


def test_test_sentences_teach_nothing(trained, ssi, tmp_path):
    rows = [replace(row, split="") for row in silentspeech.read_corpus(trained.parent) if row.split == "test"]
    write_corpus(tmp_path / "tests.tsv", rows)
    done = ssi("teach", trained, tmp_path / "tests.tsv", tmp_path / "new", "--word", "bas")
    assert (done.status, "test sentences" in done.err) == (1, True)


def test_a_pronunciation_is_shown_corrected_and_said(trained, ssi, tmp_path):
    assert ssi("pronounce", trained, "Ami Lili").out == "ami\ta m i\nlili\tl i l i\n"
    assert ssi("pronounce", trained, "Lili", "--sound", "LILI=malibou").out == "lili\tm a l i b u\n"
    assert "model's phones" in ssi("pronounce", trained, "Lili", "--sound", "lili=/l q/").err
    options = "--sound", "lili=/b u/", "--wav", tmp_path / "name.wav"
    assert [ssi("pronounce", trained, "Lili", *options).status for _ in range(2)] == [0, 1]
    model = silentspeech.Model.load(trained)
    assert _espeak_names(model, set("abilmu"), "fr") == {phone: phone for phone in "abilmu"}
    short, long = (soundfile.read(io.BytesIO(silentspeech.say_phones(model, "bu" * n)))[0] for n in (1, 4))
    assert np.abs(short).max() > 0.05
    assert len(long) > 1.5 * len(short)


def test_a_word_added_without_takes_follows_its_corrected_sound(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(SAID, "lili", "u m i a")
    model = silentspeech.Model.load(trained).with_words(["Lili"], {"Lili": "u m i a"})
    model.save(tmp_path / "new")
    assert found(tmp_path / "new", takes(tmp_path, "lili", 10, 1)) >= 8
    assert found(tmp_path / "new", trained.parent / "recordings.tsv") == 0

    content = json.loads((tmp_path / "new" / "word-hmms.json").read_text())
    content["words"]["lili"]["variances"][0][0] = 0
    (tmp_path / "new" / "word-hmms.json").write_text(json.dumps(content))
    with pytest.raises(silentspeech.InputError, match="damaged"):
        silentspeech.Model.load(tmp_path / "new")


def test_beside_a_network_an_added_state_keeps_its_distance_from_the_best():
    network = SimpleNamespace(observe=lambda *_: np.array([[5.0, 9.0]]))
    gaussians = SimpleNamespace(scores=lambda *_: np.array([[-20.0, -30.0, -23.0]]))
    assert BlendScorer(network, gaussians, lambda own, _: own).observe(None).tolist() == [[5, 9, 6]]


def test_a_taught_word_goes_where_its_peers_go():
    text = [(verb, colour, "now") for verb in ("set", "lay") for colour in ("red", "blue")] * 50
    added = add_words(estimate(text, {"set", "lay", "red", "blue", "now"}, 3), ["white"])
    taught = add_uses(added, "white", [("set", "white", "now")])
    assert (
        perplexity(taught, [("lay", "white", "now")]) < 3 < 10 < perplexity(added, [("lay", "white", "now")])
    )
    assert perplexity(taught, text) < 1.25 * perplexity(added, text)
