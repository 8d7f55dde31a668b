import json

import pytest


@pytest.fixture
def score(ssi, tmp_path):
    def run(reference, hypothesis, *options):
        (tmp_path / "ref").write_text(reference, "utf-8")
        (tmp_path / "hyp").write_text(hypothesis, "utf-8")
        return ssi("score", tmp_path / "ref", tmp_path / "hyp", *options)

    return run


def test_costs_are_those_of_hresults(score):
    found = json.loads(score("u\ta b c\n", "u\tx y a\n", "--json").out)
    assert [found[key] for key in ("n", "substitutions", "deletions", "insertions")] == [3, 0, 2, 2]
    assert found["accuracy"] == pytest.approx(-100 / 3)


def test_accuracy_is_pooled(score):
    nine = "a b c d e f g h i"
    assert "90.00%" in score(f"u\tyes\nv\t{nine}\n", f"u\tno\nv\t{nine}\n").out


def test_sentences_pair_by_id_and_a_missing_one_counts_as_deletions(score):
    done = score("u\ta b\nv\tc d e\nw\tf\n", "w\tf\nu\ta b\n")
    assert "50.00%" in done.out
    assert "deletions 3" in done.out
    assert "1 missing" in done.out


def test_a_reference_for_the_whole_corpus_names_the_option_that_selects(score, tmp_path):
    whole = '#!MLF!#\n"*/u.lab"\na\n.\n"*/v.lab"\nb\n.\n"*/w.lab"\nc\n.\n'
    assert "--ids" in score(whole, "v\tb\n").err
    assert "100.00%" in score(whole, "v\tb\n", "--ids", tmp_path / "hyp").out


@pytest.mark.parametrize("hypothesis", ["u\ta\nstray\tb\n", "stray\ta\nstray\ta\n"])
def test_an_unknown_or_repeated_id_is_named(score, hypothesis):
    done = score("u\ta\n" + "stray\ta\n" * hypothesis.startswith("stray"), hypothesis)
    assert done.status == 1
    assert "stray" in done.err


def test_composed_and_decomposed_accents_are_one_word(score):
    assert "100.00%" in score("u\t\u00e9t\u00e9\n", "u\te\u0301te\u0301\n").out


def test_a_corpus_table_from_a_spreadsheet_is_a_reference(score):
    table = 'id\tsplit\ttext\nu\ttest\t"il dit ""oui"""\nv\ttest\t"non"\n'
    assert "100.00%" in score(table, 'u\til dit "oui"\nv\t"non"\n').out


def test_words_count_as_written_and_differences_of_typing_are_pointed_out(score):
    done = score("u\tIl vient aujourd’hui seul.\n", "u\til vient aujourd'hui seul\n")
    assert "25.00%" in done.out
    assert (
        "Il / il" in done.err
        and "aujourd’hui / aujourd'hui" in done.err
        and "seul. / seul" in done.err
        and "--references" in done.err
    )
    assert not score("u\ta b\n", "u\ta c\n").err


@pytest.mark.parametrize(
    ("hypothesis", "cause"),
    [
        ("u\ta b\ta c\nv\tc\td\n", "row 1 has 3 columns"),
        ("u\tann\ta b\n", "row 1 has 3 columns"),
        ("u\tann\ta\nv\tann\tc\n", "3 columns"),
        ("u\ta b\nv\tc\td\n", "row 2 has 3 columns"),
        ("u,ann,a b\nv,ann,c\n", "3 columns"),
        ("u|ann|a b\nv|ann|c\n", "3 columns"),
        ("u ||| a b ||| -3.5\n", "3 columns"),
        ("u -12.5 a b\nv -3.1 c\n", "'-12.5' seems to be a score"),
        ("u\ta b 0.91\nv\tc 0.5\n", "'0.91' seems to be a score"),
        ("u\ta b\nu\ta c\n", "n-best"),
        ("id\trank\ttext\nu\t1\ta b\nu\t2\ta c\n", "n-best"),
    ],
)
def test_a_further_column_or_hypothesis_is_never_taken_for_words(score, hypothesis, cause):
    done = score("u\ta b\nv\tc\n", hypothesis)
    assert done.status == 1 and cause in done.err


@pytest.mark.parametrize(
    "hypothesis",
    [
        "Utt ID\tspeaker\tTranscript\nu\tann\ta b\nv\tann\tc\n",
        "id speaker text\nu ann a b\nv ann c\n",
        "id,score,hypothesis\nu,-1.5,a b\nv,-2.5,c\n",
        "a b (u)\nc (v -3120)\n",
        "Second run\t\nu\ta b\nv\tc\n",
        "u | a b\nv | c\n",
        "u\t<s> a <unk> b </s>\nv\t[lip smack] c\n",
    ],
)
def test_named_columns_and_non_speech_tags_are_left_aside(score, hypothesis):
    found = json.loads(score("u\ta [cough] b\nv\tc {breath}\n", hypothesis, "--json").out)
    assert (found["n"], found["accuracy"]) == (3, 100)


def test_sentence_accuracy_is_the_share_of_sentences_without_an_error(score):
    files = "u\ta b\nv\tc\nw\td\nx\te\n", "u\ta b\nv\tc c\nw\te\n"
    assert "Sentence accuracy 25.00%" in score(*files).out
    assert json.loads(score(*files, "--json").out)["sentence_accuracy"] == 25


def test_a_missing_file_is_a_message(ssi, tmp_path):
    done = ssi("score", tmp_path / "none", tmp_path / "none")
    assert done.status == 1
    assert "none" in done.err


def test_a_pooled_run_is_compared_with_each_speakers_own(ssi, tmp_path):
    def write(name, **speakers):
        rows = {
            speaker: [{"id": k, "reference": said, "hypotheses": {"bigram": heard}} for k, said, heard in own]
            for speaker, own in speakers.items()
        }
        (tmp_path / name).write_text(json.dumps({"speakers": {s: {"sentences": rows[s]} for s in rows}}))
        return tmp_path / name

    own = write("own", ann=[("u", "a b", "a b"), ("untold", "", "a")], bob=[("v", "c d", "c")])
    pooled = write("pooled", pooled=[("u", "a b", "a"), ("untold", "", "a b"), ("v", "c d", "c d")])
    for runs, sign in (((pooled, own), 1), ((own, pooled), -1)):
        found = json.loads(ssi("compare", *runs, "--json").out)
        assert {name: sign * one["gain"] for name, one in found.items()} == {"ann": 50, "bob": -50}
        assert found["ann"]["sentences"] == 1
    assert ssi("compare", own, write("other", pooled=[("w", "a", "a")])).status == 1


def test_markdown_fences_are_no_rows_and_swapped_columns_no_ids(score):
    found = json.loads(score("```tsv\nu1\ta b c\n```\n", "u1\ta b c\n", "--json").out)
    assert (found["sentences"], found["missing"], found["accuracy"]) == (1, 0, 100)
    swapped = "a b c\tu1\nd e f\tu2\n"
    assert "text before the id" in score(swapped, swapped).err
    assert "Words 6" in score(f"text\tid\n{swapped}", f"text\tid\n{swapped}").out
