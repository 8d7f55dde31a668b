import io
import json
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError
from silentspeech.studio import catalogue, people, prompts
from silentspeech.studio.folder import Folder
from silentspeech.studio.settings import tidy
from silentspeech.studio.speaker import Speaker
from silentspeech.studio.tables import write_rows

SECOND = np.arange(30) / 30
HELLO, SECRET, OTHER = "good morning", "My diagnosis is private.", "The weather is fine."


def pick(tab, text):
    tab.request("POST", "/api/prompts", {"count": 5}, content=text.encode()).raise_for_status()


def all_text(root):
    files = [path for path in root.rglob("*") if path.is_file()]
    return "\n".join(f"{path.relative_to(root)} {path.read_text(errors='ignore')}" for path in files)


@pytest.fixture
def two(studio, film):
    """Anna has a private text, a take and a replaced one. Ben has a take."""
    ben = studio.other("ben")
    pick(studio, SECRET)
    for tab, text in ((studio, SECRET), (studio, SECRET), (ben, HELLO)):
        tab.record(text, film(SECOND))
    return studio, ben


def test_each_speaker_keeps_their_own_prompts_text_and_settings(two):
    anna, ben = two
    assert SECRET not in ben.prompts()
    pick(ben, OTHER)
    anna.set(voice="anna.onnx", regions={"lips": [1, 2, 30, 20]}, favourites=["tea"])
    assert (list(anna.prompts()), prompts.own_text(anna.speaker)) == ([SECRET], [SECRET])
    assert (list(ben.prompts()), prompts.own_text(ben.speaker)) == ([OTHER], [OTHER])
    assert [ben.state()["settings"][key] for key in ("voice", "regions", "favourites")] == ["", {}, []]
    assert (anna.state()["sizes"], anna.other("carl").state()["sizes"]) == ({"lips": [64, 48]}, {})


def test_a_take_goes_to_the_speaker_of_its_own_tab(two, film):
    anna, ben = two
    with anna.open("record") as page:
        ben.other("ben").set(mode="vocalized")
        page.take(HELLO, film(SECOND))
    rows = [(row.speaker, row.mode) for row in read_corpus(anna.root) if row.text == HELLO]
    assert rows == [("ben", "silent"), ("anna", "silent")]
    for method in ("GET", "DELETE", "PUT"):
        refusal = ben.request(method, "/api/take", {"id": anna.takes()[0]["id"], "stream": "lips"})
        assert refusal.json()["key"] == "refused.no-such-take"
    assert replace(anna, name="").set(mode="silent").json()["key"] == "refused.no-such-speaker"


def test_another_case_or_composition_is_the_same_speaker(studio, open_studio, film):
    for name in (unicodedata.normalize("NFD", "Zoé"), "ZOÉ", " zoé "):
        tab = studio.other(name)
        replace(tab, name=name).record(name, film(SECOND))
    assert {row.speaker for row in read_corpus(studio.root)} == {"Zoé"}
    again = open_studio(studio.root, "zoé")
    assert len(again.takes()) == 3 and again.request("GET", "/api/state").json()["speakers"] == [
        "anna",
        "Zoé",
    ]


def test_a_table_that_could_not_be_read_back_is_not_written(two):
    table, rows = two[0].folder.table, read_corpus(two[0].root)
    before = table.read_bytes()
    with pytest.raises(InputError, match="Spell it in one way"):
        write_rows(table, [*rows, replace(rows[0], id="new", speaker="ANNA")])
    assert table.read_bytes() == before


@given(st.text("aé\u0301 \"'#=,;/.\\", min_size=1, max_size=6).filter(tidy), st.booleans())
def test_any_name_and_text_come_back_from_the_table(tmp_path_factory, name, commas):
    root = tmp_path_factory.mktemp("studio")
    if commas:
        (root / "recordings.csv").write_text("id,lips\nfirst,a.mp4\n")
    speaker = people.add(Folder(root), name, "en")
    catalogue.enter(speaker, Recording("take", tidy(name), {"lips": root / "b.mp4"}))
    assert [row.text for row in Speaker.named(Folder(root), name).rows()] == [tidy(name)]


def test_a_renamed_speaker_keeps_everything_and_the_old_name_is_gone(two, film):
    anna, ben = two
    assert anna.request("PATCH", "/api/speaker", json={"name": "BEN"}).json()["key"] == "refused.name-taken"
    with anna.open("record") as page:
        anna.request("PATCH", "/api/speaker", json={"name": "P/07"}).raise_for_status()
        assert page.ask("start", HELLO)["message"]["key"] == "refused.no-such-speaker"
    renamed = replace(anna, name="P/07")
    assert (renamed.prompts(), len(renamed.takes(removed=True)), len(ben.takes())) == ({SECRET: True}, 1, 1)
    assert anna.state() is None and "anna" not in all_text(anna.root)


def test_a_renaming_that_cannot_write_the_table_changes_nothing(two, monkeypatch):
    def locked(table, _):
        raise PermissionError(13, "Permission denied", str(table))

    anna, before = two[0], all_text(two[0].root)
    monkeypatch.setattr(people, "write_rows", locked)
    assert anna.request("PATCH", "/api/speaker", json={"name": "P7"}).is_error
    assert sorted(all_text(anna.root)) == sorted(before) and list(anna.prompts()) == [SECRET]


def test_an_export_is_a_studio_of_that_speaker_alone(two, open_studio, tmp_path):
    anna, ben = two
    zipfile.ZipFile(io.BytesIO(anna.request("GET", "/api/export").content)).extractall(tmp_path / "out")
    there = open_studio(tmp_path / "out", "anna")
    assert (there.takes(), there.takes(True), there.prompts()) == (
        anna.takes(),
        anna.takes(True),
        {SECRET: True},
    )
    for take in there.takes() + there.takes(removed=True):
        assert there.request("GET", "/api/take", {"id": take["id"], "stream": "lips"}).status_code == 200
    assert ben.takes()[0]["id"] not in all_text(tmp_path / "out") and len(there.folder.profiles()) == 1
    assert not list(anna.root.rglob("*.zip"))


def test_deleting_erases_one_speaker_and_nobody_elses_files(two):
    anna, ben = two
    (brought := anna.root / "brought.mp4").write_text("from elsewhere")
    catalogue.enter(anna.speaker, Recording("brought", "hello", {"lips": brought}))
    for place in (outside := anna.root.parent / "lab", inside := anna.root / "takes" / "lab"):
        place.mkdir()
        key = str(place) if place == outside else place.name
        catalogue.enter(anna.speaker, Recording(key, "hello", {"lips": place / "lips.mp4"}))
    (anna.folder.private / "training.tsv").write_text(f"as format 1 left it\tanna\t{SECRET}")
    anna.folder.table.write_text(
        "A title, for which the table is backed up\n" + anna.folder.table.read_text()
    )
    assert anna.request("DELETE", "/api/speaker").json()["speakers"] == ["ben"]
    assert ["ben" in copy.read_text() for copy in anna.root.glob("*.bak")] == [True]
    assert outside.exists() and inside.exists()
    inside.rmdir()
    assert "anna" not in all_text(anna.root) and SECRET not in all_text(anna.root) and brought.exists()
    assert [path.name for path in (anna.root / "takes").iterdir()] == [take["id"] for take in ben.takes()]
    ben.request("DELETE", "/api/speaker")
    assert Folder(anna.root).profiles() == {}


@pytest.mark.parametrize(
    "change",
    [
        {"session": " "},
        {"repetitions": {"words": 0}},
        {"colour": 1},
        {"language": "zz"},
        {"phrases": list(map(str, range(51)))},
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(studio, change):
    before = studio.state()
    assert next(iter(change)) in studio.set(**change).text and studio.state() == before


@pytest.mark.parametrize("content", ['{"format": 3, "profiles": []}', "{", '{"format": 1, "profiles": [{}]}'])
def test_damaged_settings_are_named(tmp_path, content):
    (tmp_path / "studio.json").write_text(content)
    with pytest.raises(InputError, match=r"studio\.json is damaged or from a newer version"):
        Folder(tmp_path)


def test_a_folder_of_format_1_gives_each_speaker_their_own(tmp_path, open_studio):
    """It also has the name in two spellings, with which the studio of format 1 no longer started."""
    decomposed = unicodedata.normalize("NFD", "Zoé")
    profiles = [
        {"speaker": "ben", "repetition": 3},
        {"speaker": decomposed, "language": "fr", "phrases": ["Lecha"]},
        {"speaker": "zoé", "phrases": ["Nguyen"]},
    ]
    files = {
        "studio.json": json.dumps({"format": 1, "profiles": profiles}),
        "recordings.tsv": "id\ttext\tlips\tspeaker\tmaterial\n"
        f"a\t{SECRET}\ta.mp4\t{decomposed}\tsentences\nb\tle\tb.mp4\tzoé\twords\n",
        "prompts.tsv": f"id\ttext\n1\t{SECRET}\n",
        "prompt-text.txt": f"{SECRET}\n{OTHER}\n",
        "practice.tsv": "time\tspeaker\taimed\trecognised\tdistance\nthen\tben\tle\tde\t0.2\n",
        f"models/{decomposed}/model.json": "{}",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    for _ in ("migrated", "opened again"):
        zoe = open_studio(tmp_path, "ZOÉ")
        ben = zoe.other("ben")
        assert (len(zoe.takes()), len(zoe.state()["models"])) == (2, 1)
        assert (list(zoe.prompts()), prompts.own_text(zoe.speaker)) == ([SECRET], [SECRET, OTHER])
        assert (zoe.speaker.profile.language, zoe.speaker.profile.names) == ("fr", ["Lecha", "Nguyen"])
        assert ben.prompts() == {} and ben.speaker.profile.repetitions == {"sentences": 3, "words": 3}
        assert (ben.speaker.home / "practice.tsv").read_text().endswith("then\tle\tde\t0.2\n")
    assert json.loads((tmp_path / "studio.json").read_bytes())["format"] == 2
