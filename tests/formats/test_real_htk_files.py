"""Files that other people's tools wrote read as HTK reads them, by the facts in their `expected.tsv`."""

import csv

import numpy as np
import pytest

from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.formats.file_types import companion_macros, describe_file
from silentspeech.formats.labels import read_labels
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import read_model_list
from silentspeech.formats.parameters import read_parameters
from silentspeech.formats.transcripts import read_transcripts


@pytest.fixture
def expected(shared):
    """The (path, facts) of the rows whose program starts with the given name; there must be some."""
    folder = shared / "data" / "htk-files"
    with (folder / "expected.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))

    def select(program, key):
        found = [
            (folder / row["file"], dict(fact.split("=", 1) for fact in row["facts"].split()))
            for row in rows
            if row["program"].startswith(program) and f"{key}=" in row["facts"]
        ]
        assert found
        return found

    return select


def test_parameter_files(expected):
    for path, facts in expected("HList", "frames"):
        told, values = describe_file(path), read_parameters(path).values
        assert (told["kind"], told["frames"], told["shape"]) == (
            facts["kind"],
            int(facts["frames"]),
            [int(facts["dims"])],
        )
        assert 1e6 / told["rate"] == float(facts["period_us"])
        ends = [float(value) for key in ("first", "last") for value in facts[key].split(",")]
        np.testing.assert_allclose([*values[0, :3], *values[-1, -3:]], ends, rtol=1e-5, atol=1e-6)
        assert values.sum(dtype=float) == pytest.approx(float(facts["sum"]), rel=1e-5)


def test_models(expected, shared):
    for path, facts in expected("HHEd", "physical"):
        models, told = read_mmf(*companion_macros(path), path), describe_file(path)
        listed = (
            shared / "data/htk-files/pizza-order/tied/tiedlist"
            if "2mix" in path.name
            else path.with_name("tiedlist")
        )
        logical = read_model_list(listed) if listed.exists() and path.name != "proto" else models.names
        ours = {
            "logical": len(logical),
            "physical": told["models"],
            "max_states": models.states.shape[1] + 2,
            "max_mixes": told["most_gaussians"],
            "dims": told["dimensions"],
            "kind": told["kind"],
            "distinct_states": told["states"],
            "state_macros": sum(bool(models.state_names[s]) for s in set(models.states.flat) - {-1}),
            "transition_macros": sum(bool(models.transition_names[t]) for t in set(models.matrices)),
            "gaussians": told["gaussians"],
        }
        assert {key: str(value) for key, value in ours.items()} == facts, path


def test_the_binary_and_the_text_of_one_model_agree(shared):
    text, binary = (
        read_mmf(shared / f"data/htk-files/derived/tied-2mix{end}.mmf") for end in ("", "-binary")
    )
    assert (text.names, text.state_names) == (binary.names, binary.state_names)
    assert np.array_equal(text.states, binary.states)
    np.testing.assert_allclose(text.mixtures.variances, binary.mixtures.variances, rtol=1e-6)


def test_labels(expected):
    for path, facts in expected("HLEd", "labels"):
        told, labels = describe_file(path), [one for own in read_labels(path).values() for one in own]
        assert (told["utterances"], told["labels"]) == (int(facts["utterances"]), int(facts["labels"]))
        for label, line in ((labels[0], facts["first"]), (labels[-1], facts["last"])):
            fields = line.split("|", 2) if label.start is not None else [None, None, line]
            assert [label.start, label.end] == [field and int(field) for field in fields[:2]]
            assert fields[2].startswith(label.name)
            rest = fields[2].removeprefix(label.name).split("|")[1:]
            if label.score is not None:
                assert label.score == pytest.approx(float(rest.pop(0)), rel=1e-6)
            assert tuple(field for field in rest if not field[0].isdigit()) == label.above


def test_dictionaries(expected):
    for path, facts in expected("HDMan", "words"):
        told = describe_file(path)
        lost = path.name == "dict-head"  # HDMan takes its word #SHARP-SIGN for a comment
        assert (told["words"] - lost, told["pronunciations"] - lost) == tuple(map(int, facts.values())), path


def test_networks(expected):
    for path, facts in expected("HBuild", "nodes"):
        assert {key: str(describe_file(path)[key]) for key in facts} == facts


def test_language_models(expected):
    for path, facts in expected("none", "1-grams"):
        assert describe_file(path)["ngrams"] == [int(count) for count in facts.values() if count != "0"], path


def test_files_that_htk_rejects_are_read_as_their_authors_meant(shared):
    assert describe_file(shared / "data/htk-files/sppas/kor.dict")["words"] == 121
    assert describe_file(shared / "data/htk-files/sphinx4/correct.slf")["links"] == 96


def test_scripts_and_configurations(expected):
    for path, facts in [*expected("none", "questions"), *expected("HList -D", "parameters")]:
        assert {key: str(describe_file(path)[key]) for key in facts} == facts, path


def test_a_list_of_monophones(shared):
    assert describe_file(shared / "data/htk-files/pizza-order/mono/monophones1")["logical"] == 27


def test_recognition_output_scores_as_with_hresults(shared):
    said, heard = (
        read_transcripts(shared / f"data/htk-files/pizza-order/{name}.mlf")
        for name in ("testwords", "recout")
    )
    assert sum((count_errors(said[key], heard[key]) for key in said), Counts()) == Counts(63)
