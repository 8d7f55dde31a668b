import json
import shutil

from recorded import moving, write_rows, write_video
from silentspeech import inspect, read_corpus
from silentspeech.features.face_survey import shows_face
from silentspeech.features.settings import FeatureSettings
from silentspeech.simulate.corpus import simulate_corpus

LEXICON = {"pas": [("p", "a")], "si": [("s", "i")], "cou": [("k", "u")]}
SENTENCES = [f"{first} {second}" for first in LEXICON for second in LEXICON] + ["pas si cou", "cou si pas"]


def test_full_size_ultraspeech_bitmaps_go_from_import_to_scores(tmp_path, ssi):
    raw, table, out = tmp_path / "raw", tmp_path / "t.tsv", tmp_path / "out"
    simulated = simulate_corpus(
        raw, SENTENCES, LEXICON, speakers=1, sessions=1, modes=["silent"], held_out=None, layout="ultraspeech"
    )
    try:
        texts = [row.text for row in read_corpus(simulated)]
        simulated.unlink()
        assert ssi("import", "ultraspeech", raw, table, "--prompts", raw / "lm.txt").status == 0
        assert [row.text for row in read_corpus(table)] == texts
        first = inspect(table, row=read_corpus(table)[0].id)
        assert (first["tongue"]["shape"], first["lips"]["shape"]) == ([240, 320], [480, 640])

        assert not shows_face(read_corpus(table), "lips", FeatureSettings())  # these lips can pass for eyes

        options = "--lexicon", raw / "lexicon.txt", "--jobs", 1
        assert "no problems" in ssi("check", table, *options).out
        done = ssi(
            "run", table, out, *options, "--set", "split.test_share=0.2", "--set", "split.dev_sentences=1"
        )
        assert done.status == 0, done.err
    finally:
        shutil.rmtree(raw)  # hundreds of megabytes, which pytest would keep

    recognised = dict(line.split("\t") for line in (out / "default/test.loop.tsv").read_text().splitlines())
    said = {row.id: row.text for row in read_corpus(table)}
    assert len(recognised) == 2 and all(said[name] == text for name, text in recognised.items())
    model = json.loads(ssi("inspect", out / "default/model", "--json").out)
    assert (model["inputs"], model["words"], list(model["regions"])) == (
        "tongue and lips",
        3,
        ["tongue", "lips"],
    )

    write_video(tmp_path / "small.mkv", moving(30, (64, 64)))  # other proportions cannot be scaled
    for rows, cause in (
        (["id|lips", "a|small.mkv"], "tongue"),
        (["id|tongue|lips", "a|small.mkv|small.mkv"], "320×240"),
    ):
        refused = ssi("decode", out / "default/model", write_rows(tmp_path / "other.tsv", *rows))
        assert refused.status == 1 and cause in refused.err
