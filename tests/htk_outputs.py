"""What real HTK makes of the toy corpus. `python tests/htk_outputs.py` stores it again in htk/stored/.

The tools are called here directly, not through the engine, so that they stay an independent oracle.
"""

import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from silentspeech.engines.htk.engine import HtkEngine
from silentspeech.engines.htk.grammar import hvite_dictionary, word_network
from silentspeech.engines.interface import TrainingSet
from silentspeech.engines.schedule import train_model
from silentspeech.engines.settings import TrainingSettings
from silentspeech.formats.arpa import format_arpa, read_arpa
from silentspeech.formats.names import phone_alias
from silentspeech.formats.slf import format_slf
from silentspeech.hmm.exchange import save_acoustic
from silentspeech.language.ngram import estimate, word_loop
from silentspeech.runtime.workers import SERIAL
from silentspeech.search.hypothesis import Weights
from toy_corpus import LEXICON, PHONES, speak

STORED = Path(__file__).parent / "htk" / "stored"
MODEL = STORED / "model"
ALIASES = {word: f"W{number}" for number, word in enumerate(LEXICON)}
WEIGHTS = Weights(3.0, -2.0)


def call(folder, command):
    """What one of HTK's programs prints."""
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sentences(folder):
    """Noisier than the model's training data, so that about a word in three is misheard."""
    return speak(folder, 200, seed=5, noise=3.5)[0]


def training_sentences(folder):
    """Others than the model was trained on, and a little noisier, so that a pass moves it."""
    return speak(folder, 100, seed=7, noise=1.5)[0]


def language_models():
    return {"bigram": read_arpa(MODEL / "bigram.arpa"), "loop": word_loop(LEXICON)}


def scoring_cases():
    """A thousand (reference, hypothesis) pairs. With few distinct words, many pairings cost the same."""
    chance = random.Random(0).random

    def words(kinds):  # never none: HResults passes over an empty hypothesis
        return ["abcdefgh"[int(chance() * kinds)] for _ in range(1 + int(chance() * 20))]

    return [(words(2 + case % 7), words(2 + case % 7)) for case in range(1000)]


def mlf(transcriptions, suffix="lab", letter="u"):
    entries = (
        "\n".join([f'"*/{letter}{n}.{suffix}"', *labels, "."]) for n, labels in enumerate(transcriptions)
    )
    return "\n".join(["#!MLF!#", *entries, ""])


def triphones(words):
    """As HLEd would expand `sil (word sp)* sil`."""
    phones = [phone_alias(phone) for word in words for phone in (*LEXICON[word][0], "sp")]
    contexts = ["sil", *(phone for phone in phones if phone != "sp"), "sil"]
    names = (f"{a}-{b}+{c}" for a, b, c in zip(contexts, contexts[1:], contexts[2:], strict=False))
    return ["sil", *(phone if phone == "sp" else next(names) for phone in phones), "sil"]


def produce(out, work):
    """Run HTK in `work` on the stored model, and leave its outputs in `out`."""
    said, training = sentences(work), training_sentences(work)
    for letter, utterances in (("u", said), ("t", training)):
        for number, one in enumerate(utterances):
            shutil.copy(one.features, work / f"{letter}{number}.htk")
    for name in ("hmmdefs.mmf", "hmmlist"):
        shutil.copy(MODEL / name, work)
    lexicon, names = {ALIASES[word]: LEXICON[word] for word in LEXICON}, {a: a for a in ALIASES.values()}
    references, hypotheses = zip(*scoring_cases(), strict=True)
    texts = {
        "all.scp": "".join(f"u{number}.htk\n" for number in range(len(said))),
        "few.scp": "".join(f"u{number}.htk\n" for number in range(10)),
        "phones.mlf": mlf((triphones(one.words) for one in training), letter="t"),
        "train.scp": "".join(f"t{number}.htk\n" for number in range(len(training))),
        "words.mlf": mlf(["!ENTER", *map(ALIASES.get, one.words), "!EXIT"] for one in said),
        "dict": hvite_dictionary(lexicon, names, silences=True),
        "align.dict": hvite_dictionary(lexicon, names, silences=False),
        "cfg": "FORCECXTEXP = T\nALLOWXWRDEXP = T\n",
        "ref.mlf": mlf(references),
        "hyp.mlf": mlf(hypotheses, "rec"),
        "letters": "\n".join("abcdefgh") + "\n",
        "compress": "TARGETKIND = USER_D_A\nSAVECOMPRESSED = T\nSAVEWITHCRC = T\n",
        "empty": "",
    }
    for name, text in texts.items():
        (work / name).write_text(text)

    (work / "new").mkdir()
    log = call(work, "HERest -T 1 -B -w 1 -I phones.mlf -S train.scp -H hmmdefs.mmf -M new hmmlist")
    (out / "herest.txt").write_text(re.search("average log prob per frame.*\n", log)[0])
    shutil.copy(work / "new" / "hmmdefs.mmf", out / "herest.mmf")
    hvite = "HVite -C cfg -H hmmdefs.mmf -l *"
    call(work, f"{hvite} -a -m -I words.mlf -S few.scp -i aligned.mlf align.dict hmmlist")
    for name, model in language_models().items():
        (work / "net").write_text(format_slf(word_network(model, ALIASES)))
        weights = f"-s {WEIGHTS.lm_factor} -p {WEIGHTS.insertion_penalty}"
        call(work, f"{hvite} -o ST {weights} -w net -S all.scp -i {name}.mlf dict hmmlist")
    rows = re.findall(
        r"u(\d+)\.rec:.*H= *\d+, D= *(\d+), S= *(\d+), I= *(\d+)",
        call(work, "HResults -f -I ref.mlf letters hyp.mlf"),
    )
    (out / "hresults.tsv").write_text("".join("\t".join(row) + "\n" for row in [("case", *"DSI"), *rows]))
    call(work, "HCopy -C compress u0.htk compressed.htk")
    (out / "hlist.txt").write_text(call(work, "HList -r compressed.htk"))
    call(work, "HHEd -H hmmdefs.mmf -w text.mmf empty hmmlist")
    for name in ("aligned.mlf", "bigram.mlf", "loop.mlf", "compressed.htk", "text.mmf"):
        shutil.copy(work / name, out)


def store(work):
    training, _ = speak(work, 120)
    engine, settings = HtkEngine(work / "htk", SERIAL), TrainingSettings(gaussians=2, pause_gaussians=3)
    MODEL.mkdir(parents=True, exist_ok=True)
    save_acoustic(train_model(engine, TrainingSet(training, LEXICON), PHONES, None, settings).model, MODEL)
    bigram = estimate([one.words for one in training[:30]], LEXICON, 2)
    (MODEL / "bigram.arpa").write_bytes(format_arpa(bigram).encode())
    produce(STORED, work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store(Path(temporary))
