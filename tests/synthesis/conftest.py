"""A speaker whose voice is espeak-ng's, and whose "articulation" is a noisy copy of its spectrum."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import silentspeech
from silentspeech.formats.parameters import write_parameters
from silentspeech.language import espeak
from silentspeech.synthesis.vocoder import analyse, envelope_cepstra

WORDS = ["see", "moon", "fish", "park", "yellow", "seven", "boat", "day"]
FAULTS = {
    "t1": "clipped",
    "t2": "silent",
    "t3": "out of step with the articulation, about 0.4 s late",
    "t4": "someone else's",
    "t5": "does not fit its text",
    "t6": "holds no sound|damaged|not a",
}


def spoken(text, lead, random):
    sound = resample_poly(espeak.speak(text, "en")[0] / 65536, 320, 441)
    sound = np.pad(sound, (int(lead * 16000), 8000))
    return (sound + random.normal(0, 3e-4, len(sound))).astype(np.float32)


@dataclass
class Speaker:
    folder: Path
    texts: dict
    faults: dict

    def table(self, name, ids, sound=True):
        split = {"t": "train", "d": "dev", "x": "test"}
        rows = (f"{k}\t{split[k[0]]}\t{self.texts[k]}\t{k}.htk\t{f'{k}.wav' * sound}\n" for k in ids)
        (self.folder / name).write_text("id\tsplit\ttext\tfeatures\taudio\n" + "".join(rows))
        return self.folder / name


@pytest.fixture(scope="session")
def speaker(tmp_path_factory):
    folder, random, texts = tmp_path_factory.mktemp("speaker"), np.random.default_rng(0), {}
    for key in [*(f"t{n}" for n in range(56)), "d0", "d1", "d2", "x0", "x1", "x2"]:
        texts[key] = " ".join(random.choice(WORDS, 5, replace=False))
        sound = spoken(texts[key], random.uniform(0.3, 0.8), random)
        values = envelope_cepstra(analyse(sound).envelope, 8)[::2]
        write_parameters(folder / f"{key}.htk", values + random.normal(0, 0.3, values.shape), 50)
        spoilt = {
            "t1": (8 * sound).clip(-0.7, 0.7),
            "t2": random.normal(0, 3e-3, len(sound)),
            "t3": np.roll(sound, 6400),
            "t4": resample_poly(sound, 2, 3),
        }
        if key == "t5":
            sound = spoken("which judge ran through your glass house", 0.5, random)
        soundfile.write(folder / f"{key}.wav", spoilt.get(key, sound), 16000)
    (folder / "t6.wav").write_bytes(b"RIFF and no more")
    made = Speaker(folder, texts, FAULTS)
    recipe = silentspeech.load_recipe("standard", {"language": "en", "training.mmi_passes": 0})
    silentspeech.train(made.table("all.tsv", texts, sound=False), folder / "model", recipe, jobs=1)
    made.table("all.tsv", texts)
    return made


@pytest.fixture(scope="session")
def learnt(speaker):
    """The voice's folder, and what it was made from."""
    pytest.importorskip("torch")
    folder = speaker.folder
    records = silentspeech.learn_voice(
        folder / "model", folder / "all.tsv", folder / "voice", effort=0.25, jobs=1
    )
    return folder / "voice", records["default"]
