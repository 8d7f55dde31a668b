"""The default recipe on real sentences that training never saw, among some 1,750 words."""

import pytest

import silentspeech


@pytest.mark.parametrize(
    ("corpus", "words", "least", "start"),
    [("mri-sentences", 610, 55, "from the frames"), ("emg-uka", 807, 42, "from the sound")],
)
def test_the_standard_recipe_recognises_new_sentences(shared, tmp_path, corpus, words, least, start):
    folder = shared / "data" / corpus
    given = {"lexicon": folder / "lexicon.txt", "lm_text": shared / "data" / "text" / "en.txt"}
    recipe = silentspeech.load_recipe("standard", given)
    (result,) = silentspeech.run(folder / "recordings.tsv", tmp_path, recipe, jobs=1).speakers.values()
    scores = {name: one.scores["word"] for name, one in result.language_models.items()}
    assert scores["bigram"].n == words
    assert min(scores["bigram"].accuracy, scores[result.training.best_lm].accuracy) >= least
    assert scores["bigram"].accuracy > scores["loop"].accuracy
    assert {one.subject: one.chosen for one in result.training.choices}["first alignment"] == start
