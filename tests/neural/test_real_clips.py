"""The network's accuracy on real lip video."""

from dataclasses import replace

import jiwer

import recorded
import silentspeech
from silentspeech.model.recogniser import Recogniser
from silentspeech.neural.blend import Blend
from silentspeech.neural.inputs import CROP_SIZE


def test_the_network_alone_reads_grid_sentences_that_it_has_not_seen(shared, tmp_path):
    grid = shared / "data/grid-s1"
    rows = [row for row in silentspeech.read_corpus(grid) if row.split == "train"]
    learnt, unseen = rows[::4], rows[1::16]
    lines = [
        f"{row.id}|{'train' if n % 20 else 'dev'}|{row.text}|{row.streams['lips']}"
        for n, row in enumerate(learnt)
    ]
    table = recorded.write_rows(tmp_path / "recordings.tsv", "id|split|text|lips", *lines)
    settings = {"lexicon": grid / "lexicon.txt", "lips.region": [16, 8, 64, 48], "correct_pose": False}
    recipe = silentspeech.load_recipe("neural", settings | {"network.epochs": 8, "network.width": 96})
    silentspeech.train(table, tmp_path / "model", recipe, jobs=1)

    model = silentspeech.Model.load(tmp_path / "model")
    recogniser = Recogniser(replace(model, network=replace(model.network, blend=Blend(0.4, 0))))
    wanted = {model.language_model("bigram"): 0}
    found = [recogniser.recognise(model.frontend.read(row, {}, CROP_SIZE), wanted)[0] for row in unseen]
    wer = jiwer.wer([row.text for row in unseen], [" ".join(one.words) for one in found])
    assert wer < 0.35
