import numpy as np
import pytest

import silentspeech
import synthetic
from search_cases import babble, spoken_case
from silentspeech.hmm.scoring import GivenEmissions
from silentspeech.neural.pretrained import PretrainedModel, fetch
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Weights
from silentspeech.search.rescoring import _SHARE, rescore
from silentspeech.search.settings import SearchSettings


class Favouring:
    """A language model under which each word off one sentence costs three nats."""

    def __init__(self, sentence):
        self.sentence, self.prefixes = (*sentence, "."), [()]

    def start(self):
        return self

    def whole(self, words):
        return -3.0 * sum(words[:n] != self.sentence[:n] for n in range(1, len(words) + 1))

    def estimate(self, prefix, word):
        return self.whole((*self.prefixes[prefix], word)) - self.whole(self.prefixes[prefix])

    def extend(self, steps):
        first = len(self.prefixes)
        self.prefixes += [(*self.prefixes[prefix], word) for prefix, word in steps]
        return [(number, self.estimate(*step)) for number, step in enumerate(steps, first)]

    def end(self, prefix):
        return self.estimate(prefix, ".")


def test_rescoring_finds_what_reordering_a_long_list_finds():
    rng, weights, changed = np.random.default_rng(0), Weights(1.0, -0.5), 0
    decoder = Decoder(*spoken_case(), SearchSettings())
    for _ in range(10):
        words, scores = babble(rng, 3, noise=2.0)
        search, model = decoder.search(scores, GivenEmissions(), weights), Favouring(words)
        totals = {
            one.words: one.acoustic_score
            + (1 - _SHARE) * one.lm_score
            + _SHARE * model.whole((*one.words, "."))
            - 0.5 * len(one.words)
            for one in search.lattice().sentences(weights, 300)
        }
        found = rescore(search.lattice(), search.finish(), model, weights, 2)
        assert found.score == pytest.approx(max(totals.values()), abs=1e-3) == totals[found.words]
        assert (found.n_best[0].words, len(found.confidences)) == (found.words, len(found.words))
        assert (len(found.lm_scores) - 1, sum(found.lm_scores)) == (
            len(found.words),
            pytest.approx(found.n_best[0].lm_score),
        )
        changed += found.words != search.finish().words
    assert changed


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of an untrained transformer over letters, and the two halves that it holds."""
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    folder, letters = tmp_path_factory.mktemp("tiny"), ["<s>", "\n", *map(chr, range(32, 127))]
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE({one: n for n, one in enumerate(letters)}, []))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, bos_token="<s>")
    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    network = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=97, initializer_range=0.3, **sizes)
    )
    for half in (tokenizer, network):
        half.save_pretrained(folder)
    return folder, tokenizer, network


def test_a_tree_of_prefixes_scores_as_each_sentence_does_alone(tiny):
    import torch

    folder, tokenizer, network = tiny
    tree = PretrainedModel(str(folder), english=True).start()
    (so, first), (now, _) = tree.extend([(0, "so"), (0, "now")])
    _, (last, second) = tree.extend([(now, "we"), (so, "i'm")])
    tokens = torch.tensor(tokenizer.encode("<s>\nSo I'm.", add_special_tokens=False))
    logs = network(tokens[None]).logits[0].log_softmax(1).detach()
    assert first + second == pytest.approx(logs[range(1, 7), tokens[2:8]].sum().item(), abs=1e-3)
    assert tree.end(last) == pytest.approx(
        logs[7, tokenizer.convert_tokens_to_ids([*".?!"])].logsumexp(0).item(), abs=1e-3
    )


def test_a_model_rescores_only_when_told_and_never_fetches_for_itself(tiny, ssi, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: pytest.fail("fetched"))
    table, named = synthetic.write_corpus(tmp_path, splits=(40, 5, 2)), f"lm.pretrained={tiny[0]}"
    done = ssi(
        "run", table, tmp_path / "out", "--lexicon", tmp_path / "lexicon.txt", "--set", named, "--jobs", 1
    )
    assert "trigram is rescored by tiny" in done.err
    assert str(tiny[0]) not in (tmp_path / "out" / "report.html").read_text()
    scores = [
        silentspeech.decode(tmp_path / "out", table, split="test", lm=lm, changes=changes, jobs=1)[
            "s0_046"
        ].score
        for lm in ("trigram", "bigram")
        for changes in ({}, {"lm.pretrained": None})
    ]
    assert (scores[0] != scores[1], scores[2] == scores[3]) == (True, True)
    synthetic.edit(tmp_path / "out" / "ann" / "model" / "model.json", str(tiny[0]), "nobody/nothing")
    done = ssi("decode", tmp_path / "out", table, "--lm", "trigram", "--jobs", 1)
    assert (done.status, "not on this machine" in done.err) == (1, True)
    with pytest.raises(silentspeech.InputError, match="cannot be used"):
        fetch(str(tmp_path))
