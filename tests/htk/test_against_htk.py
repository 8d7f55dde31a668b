"""The built-in engine against real HTK: its stored outputs, and fresh ones where it is installed."""

import numpy as np
import pytest

import htk_outputs
from htk_outputs import ALIASES, MODEL, WEIGHTS
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.htk.steps import updated
from silentspeech.engines.interface import TrainingSet
from silentspeech.evaluation.errors import count_errors
from silentspeech.formats.labels import frame_span, read_labels
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.exchange import load_acoustic, to_htk
from silentspeech.search.settings import SearchSettings
from toy_corpus import LEXICON, RATE


@pytest.fixture(scope="module", params=["stored", "fresh"])
def outputs(request, tmp_path_factory):
    if request.param == "stored":
        return htk_outputs.STORED
    request.getfixturevalue("htk")
    out = tmp_path_factory.mktemp("outputs")
    htk_outputs.produce(out, tmp_path_factory.mktemp("work"))
    return out


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    return htk_outputs.sentences(tmp_path_factory.mktemp("said"))


@pytest.fixture(scope="module")
def model():
    return load_acoustic(MODEL)


def test_a_pass_gives_herests_likelihood_and_parameters(outputs, model, tmp_path):
    done = BuiltinEngine().reestimate(model, TrainingSet(htk_outputs.training_sentences(tmp_path), LEXICON))
    theirs = updated(model, to_htk(model)[0], read_mmf(outputs / "herest.mmf"))
    assert done.log_likelihood == pytest.approx(
        float((outputs / "herest.txt").read_text().split()[-1]), rel=1e-5
    )
    ours, expected, deviations = done.model.mixtures, theirs.mixtures, np.sqrt(theirs.mixtures.variances)
    assert np.median(abs(model.mixtures.means - expected.means) / deviations) > 0.05
    assert (abs(ours.means - expected.means) / deviations).max() < 2e-3
    np.testing.assert_allclose(ours.variances, expected.variances, rtol=2e-3)
    np.testing.assert_allclose(ours.weights, expected.weights, atol=1e-3)
    for matrix, other in zip(done.model.transitions, theirs.transitions, strict=True):
        np.testing.assert_allclose(matrix, other, atol=1e-3)


@pytest.mark.parametrize("lm", ["bigram", "loop"])
def test_the_decoders_agree(outputs, model, said, lm):
    recogniser = BuiltinEngine().file_decoder(
        model, LEXICON, htk_outputs.language_models()[lm], SearchSettings(beam=10)
    )
    ours = [[ALIASES[word] for word in found.words] for found in recogniser.decode(said, WEIGHTS)]
    theirs = [[label.name for label in labels] for labels in read_labels(outputs / f"{lm}.mlf").values()]
    assert np.mean([one == other for one, other in zip(ours, theirs, strict=True)]) >= 0.99
    right = np.mean(
        [[ALIASES[w] for w in one.words] == other for one, other in zip(said, theirs, strict=True)]
    )
    assert 0.1 < right < 0.9, "agreement says little on a task that is all right or all wrong"


def test_alignments_are_hvites(outputs, model, said):
    theirs = read_labels(outputs / "aligned.mlf")
    for path, labels in zip(BuiltinEngine().align(model, said[:10], LEXICON), theirs.values(), strict=True):
        spans = [frame_span(label, RATE) for label in labels if label.end > label.start]
        assert [(phone.start, phone.end) for phone in path.phones] == spans
        assert path.log_likelihood == pytest.approx(sum(label.score for label in labels), abs=0.01)


def test_error_counts_are_hresults_on_a_thousand_cases(outputs):
    wrong, theirs = np.loadtxt(outputs / "hresults.tsv", int, skiprows=1), np.zeros((1000, 3), int)
    theirs[wrong[:, 0]] = wrong[:, 1:]  # it lists only sentences with an error
    counts = [count_errors(*case) for case in htk_outputs.scoring_cases()]
    assert [[one.deletions, one.substitutions, one.insertions] for one in counts] == theirs.tolist()


def test_a_compressed_file_with_a_checksum_reads_as_hlist_prints_it(outputs):
    found = read_parameters(outputs / "compressed.htk")
    assert (found.kind, found.rate) == ("USER_D_A", RATE)
    np.testing.assert_allclose(found.values, np.loadtxt(outputs / "hlist.txt"), atol=1e-5)


def test_hhed_reads_our_binary_models_and_we_read_its_text(outputs, model):
    again = updated(model, to_htk(model)[0], read_mmf(outputs / "text.mmf"))
    for field in ("offsets", "weights", "means", "variances"):
        np.testing.assert_allclose(getattr(again.mixtures, field), getattr(model.mixtures, field), rtol=1e-6)
