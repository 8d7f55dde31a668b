from collections import Counter

import pytest

from silentspeech import load_recipe
from silentspeech.corpus.recording import Recording
from silentspeech.training.splits import assign_splits, held_out


def assigned(rows, seed=0):
    return assign_splits(rows, {row.id: row.text for row in rows}, load_recipe(changes={"seed": seed}))


def test_a_drawn_split_goes_by_text_and_seed():
    rows = [Recording(f"{who}{n}", f"text {n}", speaker=who) for who in "ab" for n in range(200)]
    sides = {(row.text, row.split) for row in assigned(rows)}
    assert Counter(split for _, split in sides) == {"train": 168, "dev": 20, "test": 12}
    assert sides == {(row.text, row.split) for row in assigned(rows[::-1])}
    assert sides != {(row.text, row.split) for row in assigned(rows, seed=1)}


def test_development_sentences_are_drawn_from_training_and_never_from_test():
    rows = [Recording(f"u{n}", f"text {n % 50}", split="test" if n >= 90 else "train") for n in range(100)]
    found = assigned(rows)
    assert [row.id for row in found if row.split == "test"] == [f"u{n}" for n in range(90, 100)]
    development = {row.text for row in found if row.split == "dev"}
    assert development
    assert development.isdisjoint(row.text for row in found if row.split != "dev")


def test_a_marked_development_sentence_that_is_also_tested_is_left_out(caplog):
    rows = [
        Recording(key, key[0], split=split) for key, split in [("a1", "dev"), ("a2", "test"), ("b", "dev")]
    ]
    assert [row.id for row in assigned(rows)] == ["a2", "b"]
    assert "a1" in caplog.text


@pytest.mark.parametrize("marked", [False, True])
def test_a_list_of_repeated_words_is_tuned_on_repetitions(marked):
    splits = ["test" if n >= 80 else "train" for n in range(100)] if marked else [""] * 100
    found = assigned([Recording(f"u{n}", f"word{n % 10}", split=split) for n, split in enumerate(splits)])
    tuned, trained = (Counter(row.text for row in found if row.split == split) for split in ("dev", "train"))
    assert (len(found), tuned.total()) == (100, 20)
    assert tuned.keys() == trained.keys()
    assert min(trained.values()) >= 6
    assert {row.split for row in held_out(found, {row.id: row.text for row in found})} == {"test"}
