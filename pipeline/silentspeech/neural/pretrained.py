"""A pretrained causal language model of the transformers library, for rescoring lattices."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.errors import InputError

_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]
"""What is fetched: neither code nor a pickle."""
_lock = threading.Lock()


def fetch(name: str) -> None:
    """Download the model that a user has just named, unless it is a folder or was fetched before."""
    _require_transformers()
    from huggingface_hub import snapshot_download

    try:
        _load(name)
    except InputError:
        if Path(name).is_dir():
            raise
        try:
            snapshot_download(name, allow_patterns=_FILES)
        except Exception as error:  # the hub's and its HTTP client's errors have no narrower base in common
            raise InputError(
                f"lm.pretrained: '{name}' is no folder, and the Hugging Face hub does not give it "
                f"({str(error).strip().splitlines()[0]}). Check the name and the network."
            ) from error
        _load(name)


@dataclass(frozen=True)
class PretrainedModel:
    """A `SentenceModel`, by its hub name or folder. Each process loads it once, and fetches nothing."""

    name: str
    english: bool
    """Whether "i" is written as a capital."""

    def start(self) -> "TokenTree":
        """Begin a sentence."""
        with _lock:
            return TokenTree(*_load(self.name), self.english)


class TokenTree:
    """See `Prefixes`. All share one cache of keys and values, in which a token attends to its ancestors."""

    def __init__(self, tokenizer: Any, network: Any, english: bool) -> None:
        from transformers import DynamicCache

        self._network, self._cache, self._english = network, DynamicCache(), english
        self._encode = functools.cache(lambda text: tokenizer.encode(text, add_special_tokens=False))
        self._stops = [self._encode(f"a{mark}")[-1] for mark in ".?!"]
        self._size = 0
        self._ancestors: list[list[int]] = []
        self._spaces: list[str] = []
        """For each prefix, what stands before the next word."""
        self._next: dict[int, Floats] = {}
        """Of the latest prefixes, each token's log probability."""
        opening = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self._run([([], [opening, *self._encode("\n")])])
        self._spaces.append("")

    def estimate(self, prefix: int, word: str) -> float:
        """The log probability of the word's first token."""
        return float(self._next[prefix][self._tokens(prefix, word)[0]])

    def extend(self, steps: Sequence[tuple[int, str]]) -> list[tuple[int, float]]:
        """See `Prefixes.extend`. Only the new prefixes can then be extended."""
        firsts, number = [self.estimate(*step) for step in steps], len(self._ancestors)
        rests = self._run([(self._ancestors[prefix], self._tokens(prefix, word)) for prefix, word in steps])
        self._spaces += ["" if word.endswith("'") and not self._english else " " for _, word in steps]
        return list(enumerate(np.add(firsts, rests).tolist(), number))

    def end(self, prefix: int) -> float:
        """The log probability of a full stop, question mark or exclamation mark."""
        return float(np.logaddexp.reduce(self._next[prefix][self._stops]))

    def _tokens(self, prefix: int, word: str) -> list[int]:
        capital = not prefix or (self._english and word.lower().partition("'")[0] == "i")
        word = word.lower().replace("_", " ")
        return (
            list(self._encode(self._spaces[prefix] + (word.capitalize() if capital else word)))
            or self._stops[:1]
        )

    def _run(self, branches: Sequence[tuple[list[int], list[int]]]) -> list[float]:
        """Add a prefix for each pair of ancestors and tokens. Gives ln P of all its tokens but the first."""
        import torch

        from silentspeech.neural.layers import one_thread

        tokens: list[int] = []
        chains = []
        for chain, own in branches:
            start = self._size + len(tokens)
            chains += [[*chain, *range(start, start + count + 1)] for count in range(len(own))]
            tokens += own
        self._size += len(tokens)
        mask = np.full((len(tokens), self._size), np.finfo(np.float32).min)
        for row, chain in zip(mask, chains, strict=True):
            row[chain] = 0
        with torch.inference_mode(), one_thread():
            logits = self._network(
                torch.tensor([tokens]),
                position_ids=torch.tensor([[len(chain) - 1 for chain in chains]]),
                attention_mask=torch.from_numpy(mask)[None, None],
                cache=self._cache,
                use_cache=True,
            ).logits
            logs = logits[0].log_softmax(1).numpy()
        self._next, rests, last = {}, [], -1
        for _, own in branches:
            last += len(own)
            rests.append(float(logs[np.arange(last - len(own) + 1, last), own[1:]].sum()))
            self._next[len(self._ancestors)] = logs[last]
            self._ancestors.append(chains[last])
        return rests


@functools.cache
def _load(name: str) -> tuple[Any, Any]:
    """The tokenizer and the network, from a folder or the hub's cache."""
    _require_transformers()
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    options = {"local_files_only": True, "trust_remote_code": False}
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        network = AutoModelForCausalLM.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, **options
        )
        # A model that ignores the mask, as a recurrent one does, would mix up the sentences.
        scores = []
        for words in (["yes"], ["nothing", "yes"]):
            tree = TokenTree(tokenizer, network, english=True)
            scores.append(tree.end(tree.extend([(0, word) for word in words])[-1][0]))
        if abs(scores[0] - scores[1]) > 0.01:
            raise ValueError("it cannot score several sentences under one mask")
    except Exception as error:  # what transformers raises depends on the architecture
        raise InputError(
            f"The language model '{name}' is not on this machine, or cannot be used "
            f"({str(error).strip().partition(chr(10))[0][:200]}). Name a causal transformer with safetensors "
            "weights by --set lm.pretrained=NAME, or do without by --set lm.pretrained=null."
        ) from error
    return tokenizer, network


def _require_transformers() -> None:
    try:
        import torch  # noqa: F401
        import transformers  # noqa: F401
    except ImportError as error:
        raise InputError(
            'lm.pretrained needs transformers. In the project folder: pip install ".[pretrained]"'
        ) from error
