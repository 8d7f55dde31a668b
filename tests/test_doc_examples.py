"""Each page's commands and Python run as they are written, on tiny stand-ins for the user's data."""

import json
import shutil
import subprocess
import sys
import time
import webbrowser
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn

import recorded
import silentspeech
import synthetic
from manual import PAGES, Reader, blocks, examples
from silentspeech.api import listen
from silentspeech.corpus.table import write_corpus
from silentspeech.formats.models import encode_mmf, format_model_list
from silentspeech.hmm.exchange import load_acoustic, to_htk
from silentspeech.live import sources
from silentspeech.report import plots
from silentspeech.simulate.corpus import demo_sentences, simulate_corpus, simulate_words

SENTENCES = demo_sentences()
TINY = dict.fromkeys(("tongue", "lips"), (32, 24))
WORDS = ["avoir", "petit", "chasser"]
GRID = Path("../shared/data/grid-s1")
USUAL_SCHEDULER = "tcp://127.0.0.1:8786"
ONE_SPEAKER = {"speakers": 1, "modes": ["silent"], "held_out": None, "sizes": TINY}


def test_no_page_is_left_out():
    tried = {"README", "first-results", "runs", "api", "features", "corpus", "text", "words", "htk"}
    tried |= {"studies", "plugins", "neural", "clusters", "studio", "voice"}  # the last in tests/synthesis
    assert {page.stem for page in PAGES if list(examples(page.stem))} == tried


@pytest.fixture
def reader(ssi, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    # Drawing would take most of the time of these small runs, and has tests of its own.
    monkeypatch.setattr(plots, "draw", lambda *_, **__: '<svg xmlns="http://www.w3.org/2000/svg"></svg>')
    return Reader(ssi)


@pytest.fixture(scope="module")
def lip_corpus(tmp_path_factory):
    """English lip videos of GRID's size, and the model of a run on them in `model`."""
    folder = tmp_path_factory.mktemp("lips")
    texts = [f"{a} {b} {c}" for a in ("bin", "lay", "set") for b in ("blue", "red") for c in ("now", "soon")]
    options = {"sessions": 1, "language": "en", "held_out": (0.2, 0.2), "sizes": {"lips": (96, 64)}}
    table = simulate_corpus(folder, texts, **ONE_SPEAKER | options)
    silentspeech.train(table, folder / "model", silentspeech.load_recipe("paper", {"language": "en"}))
    return folder


@pytest.fixture
def grid(reader, lip_corpus):
    shutil.copytree(lip_corpus, GRID)


@pytest.fixture(scope="module")
def word_corpus(tmp_path_factory):
    return simulate_words(
        tmp_path_factory.mktemp("words"), WORDS, systems=["fixed"], repetitions=2, sizes=TINY
    )


@pytest.fixture
def opened(monkeypatch):
    """The addresses given to the browser. The studio stops once it has started, as if by Ctrl-C."""
    addresses = []

    async def stop(server):
        assert server.started

    monkeypatch.setattr(uvicorn.Server, "main_loop", stop)
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    return addresses


def write_french():
    lines = (f"{first.rstrip('.?! ')}, {second.lower()}" for first, second in pairwise(SENTENCES))
    Path("french.txt").write_text("\n".join(lines), "utf-8")


def prompts():
    return [line.split("\t")[1] for line in Path("campaign/prompts.tsv").read_text("utf-8").splitlines()[1:]]


def record(texts, sizes=TINY):
    """Stands in for the speaker: a session in `raw`, and later ones in `tuesday.tsv`."""
    options = ONE_SPEAKER | {"sizes": sizes}
    simulate_corpus("raw", texts, sessions=1, layout="ultraspeech", **options).unlink()
    later = simulate_corpus("later", texts[:4], sessions=2, **options)
    write_corpus("tuesday.tsv", [replace(row, speaker="default") for row in silentspeech.read_corpus(later)])


def copy_streams(row):
    for name, path in row.streams.items():
        shutil.copy(path, f"{name}.mp4")


def results(folder):
    return json.loads(Path(folder, "results.json").read_bytes())


def test_readme(reader, opened, monkeypatch):
    monkeypatch.setattr("silentspeech.simulate.corpus.demo_sentences", lambda: SENTENCES[:8])
    record(SENTENCES[:12], {"tongue": (32, 24)})
    Path("raw/prompts.txt").write_text("\n".join(SENTENCES[:12]), "utf-8")
    reader.follow("README")
    assert results("demo")["simulated"] and Path("out/report.html").exists()
    assert len(list(Path("spoken").glob("*.wav"))) == 4
    assert [address.startswith("http://127.0.0.1:") for address in opened] == [True]


def test_first_results_then_the_pages_that_use_its_corpus(reader, monkeypatch):
    monkeypatch.setattr("silentspeech.plugins._registered", {})
    write_french()
    reader.follow("first-results", {"ssi import": lambda: record(prompts())})
    assert all(Path(name).exists() for name in ("out/report.html", "tuesday-model/model.json"))
    assert list(Path("spoken").glob("*.wav"))

    rows = silentspeech.read_corpus("recordings.tsv")
    write_corpus("recordings.tsv", [replace(row, session=str(at % 2)) for at, row in enumerate(rows)])
    for page in ("runs", "api", "features", "studies", "plugins"):
        reader.follow(page)
    assert results("crossed")["speakers"]["default"]["transfers"]
    assert reader.names["frames"].shape[1] == reader.names["frontend"].dimensions
    assert len(Path("streams/sweep.csv").read_text("utf-8").splitlines()) == 3
    assert len(list(Path("cell-features").glob("*.htk"))) == len(rows)


def test_recipes(tmp_path):
    (tmp_path / "mine.yaml").write_text(dict(blocks("recipes"))["yaml"], "utf-8")
    assert silentspeech.load_recipe(tmp_path / "mine.yaml").lips.region == (16, 8, 64, 48)


def test_corpus(reader):
    for seed, folder in enumerate(("raw/p12/langue", "raw/p12/levre")):
        recorded.write_images(Path(folder), recorded.moving(30, seed=seed))
    Path("raw/prompts.txt").write_text("p12 oui\n")
    for folder in ("lab/anna/monday/A", "lab/anna/monday/B"):
        recorded.write_images(Path(folder), recorded.moving(3), name="s1_{}.bmp")
    Path("lab/anna/monday/s1.wav").write_bytes(silentspeech.Voice("fr").say("non"))
    Path("list.txt").write_text("non\n")
    reader.follow("corpus")
    assert Path("p12.png").read_bytes().startswith(b"\x89PNG")
    (row,) = silentspeech.read_corpus("lab.tsv")
    assert (row.speaker, row.session, row.text, row.audio.name) == ("anna", "monday", "non", "s1.wav")
    assert row.streams.keys() == {"tongue", "lips"}


def test_text(reader, grid):
    def record_some():
        table = simulate_corpus("takes", prompts()[:6], sessions=1, **ONE_SPEAKER)
        write_corpus("recordings.tsv", silentspeech.read_corpus(table))

    def start_again():
        assert "campaign" in Path("out/recipe.yaml").read_text("utf-8")
        shutil.rmtree("out")

    write_french()
    reader.follow("text", {"ssi run": record_some, "grid-s1": start_again})
    assert "blue" in Path("out/generated-pronunciations.txt").read_text("utf-8")


def test_words(reader, word_corpus, monkeypatch):
    def draw(folder, **options):
        return simulate_words(folder, WORDS, systems=["fixed"], repetitions=2, sizes=TINY, **options)

    monkeypatch.setattr("silentspeech.api.demo.simulate_words", draw)
    shutil.copytree(word_corpus.parent, "CORPUS")
    first = silentspeech.read_corpus("CORPUS")[0]
    copy_streams(first)
    printed = reader.follow("words")
    assert results("demo-words")["cells"] and results("OUT")["cells"]
    assert printed["decode MODEL tongue.mp4 lips.mp4"].split()[1] == first.text
    assert sorted(printed["decode MODEL CORPUS --n-best 3"].splitlines()[0].split("\t")[1:]) == sorted(WORDS)


@pytest.mark.parametrize("with_htk", [False, True])
def test_htk(reader, grid, request, with_htk):
    if with_htk:
        request.getfixturevalue("htk")
    synthetic.write_corpus(Path("CORPUS"), splits=(20, 3, 3), noise=0.2)
    shutil.copy("CORPUS/lexicon.txt", ".")
    reader.ssi("train", "CORPUS", "MODEL", "--recipe", "paper", "--lexicon", "lexicon.txt")
    models, names = to_htk(load_acoustic(Path("MODEL")), "USER_D_A")
    Path("lab/hmm15").mkdir(parents=True)
    Path("lab/hmm15/hmmdefs").write_bytes(encode_mmf(models, binary=False))
    Path("lab/tiedlist").write_text(format_model_list(names))
    shutil.copy("lexicon.txt", "lab/dict")

    # OUT and out are one folder on some systems.
    reader.replacements[" out "] = " grid-out "
    printed = reader.follow("htk", without=None if with_htk else "--engine htk")
    first = silentspeech.read_corpus("CORPUS")[0]
    decoded = [text for command, text in printed.items() if command.startswith("decode")]
    assert [text.splitlines()[0] for text in decoded] == [f"{first.id}\t{first.text}"] * (1 + with_htk)
    assert Path("FOLDER/files.scp").exists()
    if with_htk:
        assert results("OUT")["engine"] == results("grid-out")["engine"] == "htk"


def test_neural(reader, monkeypatch):
    monkeypatch.setattr("silentspeech.neural.training._EPOCHS", (1, 1))
    monkeypatch.setattr("silentspeech.neural.training._CHUNK_STEPS", 96)
    synthetic.write_corpus(Path("CORPUS"), splits=(10, 2, 2))
    reader.follow("neural")
    assert Path("OUT/ann/model/network.safetensors").exists()


@pytest.fixture
def dask(reader, tmp_path):
    """Starts the page's scheduler and workers, on a free port and in fewer processes."""
    processes, card = [], tmp_path / "scheduler.json"
    reader.replacements["--nworkers 2"] = "--nworkers 1 --no-nanny"

    def start(*arguments):
        assert arguments[-1] == "&"
        own = ["--port", "0", "--scheduler-file", card] if arguments[0] == "scheduler" else []
        line = [sys.executable, "-m", "dask", *arguments[:-1], *own]
        processes.append(subprocess.Popen(line, stderr=subprocess.DEVNULL))
        deadline = time.monotonic() + 120
        while not (card.exists() and card.read_text().strip().endswith("}")):
            assert processes[0].poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        reader.replacements[USUAL_SCHEDULER] = json.loads(card.read_text())["address"]

    yield start
    for process in reversed(processes):
        process.terminate()
        process.wait()


def test_clusters(reader, dask, word_corpus, monkeypatch):
    def slurm(**_):
        address = reader.replacements[USUAL_SCHEDULER]
        return nullcontext(SimpleNamespace(scheduler_address=address, scale=lambda jobs: None))

    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=slurm))
    reader.programs["dask"] = dask
    synthetic.write_corpus(Path(), splits=(10, 2, 2))
    write_corpus("words.tsv", silentspeech.read_corpus(word_corpus))
    reader.follow("clusters")
    assert results("out")["speakers"]["ann"]["language_models"]

    reader.ssi("words", "words.tsv", "local", "--jobs", 1)
    assert synthetic.tree(Path("study")) == synthetic.tree(Path("local"))


def test_studio(reader, opened, lip_corpus, word_corpus, monkeypatch):
    said = [row for row in silentspeech.read_corpus(lip_corpus) if row.split == "train"][-1]
    frames = [(frame.time, frame.image) for frame in sources.recorded(said.streams["lips"], "lips")]
    recorded.write_images(Path("frames"), [image for _, image in frames])
    for folder in ("lip-model", "out/anna/model"):
        shutil.copytree(lip_corpus / "model", folder)
    silentspeech.enrol(word_corpus, "two-stream-model")
    word = silentspeech.read_corpus(word_corpus)[0]
    copy_streams(word)
    monkeypatch.setattr(
        listen, "camera", lambda _, stream, __: sources.recorded(said.streams[stream], stream)
    )
    monkeypatch.setattr(listen, "growing", lambda *arguments: sources.growing(*arguments[:-1], wait=0))
    reader.names["frames"] = frames
    reader.replacements["--port N"] = "--port 0"

    address, *heard = reader.follow("studio").values()
    assert address.startswith("http://127.0.0.1:") and not opened
    assert [text.strip() for text in heard] == [said.text, said.text, word.text]
    assert reader.names["wav"].startswith(b"RIFF")
