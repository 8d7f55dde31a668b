"""Models that were trained with HTK elsewhere."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import htk_outputs
import silentspeech
from htk_outputs import call
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.htk_kinds import require_convertible
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import ReadyMade
from silentspeech.formats.dictionary import parse_entries
from silentspeech.formats.labels import frame_span, read_labels
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import encode_mmf
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.exchange import from_htk, load_acoustic, phone_names, save_acoustic, to_htk
from silentspeech.hmm.foreign import adopt
from silentspeech.hmm.model import SHORT_PAUSE, SILENCE


@pytest.fixture
def files(shared):
    return shared / "data" / "htk-files"


@pytest.fixture
def model():
    return load_acoustic(htk_outputs.MODEL)


def test_a_saved_model_loads_exactly_and_an_edited_one_is_refused(model, tmp_path):
    model = replace(
        model, transitions=tuple(matrix * (1 - 1e-12) for matrix in model.transitions), cross_word=False
    )
    save_acoustic(model, tmp_path)
    found = load_acoustic(tmp_path)
    assert (found.phones, found.cross_word) == (model.phones, False)
    for ours, theirs in ((found, model), (found.mixtures, model.mixtures)):
        assert all(
            np.array_equal(value, vars(theirs)[key])
            for key, value in vars(ours).items()
            if hasattr(value, "shape")
        )
    assert all(map(np.array_equal, found.transitions, model.transitions))
    shutil.copy(htk_outputs.STORED / "herest.mmf", tmp_path / "hmmdefs.mmf")
    with pytest.raises(InputError, match="not the file that was saved"):
        load_acoustic(tmp_path)
    (tmp_path / "contexts.npz").write_bytes(b"PK\3\4")
    with pytest.raises(InputError, match="damaged"):
        load_acoustic(tmp_path)


@pytest.mark.parametrize("cross_word", [True, False])
def test_contexts_come_back_from_htks_names(model, cross_word):
    found = from_htk(*to_htk(replace(model, cross_word=cross_word)), phone_names(model.phones))
    assert found.cross_word == cross_word
    assert np.array_equal(found.units, model.units)


@pytest.mark.parametrize("source", ["MFCC_0", "MFCC_E", "MFCC_E_D_A", "MFCC_D_0"])
@pytest.mark.parametrize("wanted", ["", "_D", "_D_A_T", "_D_A_Z", "_D_N_Z"])
def test_features_are_converted_as_htk_does_while_reading(htk, tmp_path, source, wanted):
    width = 4 * (1 + source.count("_D") + source.count("_A"))
    values = np.random.default_rng(0).normal(3, size=(9, width)).astype(np.float32)
    target = f"MFCC_{'E' if 'E' in source else 0}{wanted}"
    write_parameters(tmp_path / "a.htk", values, 100, source)
    (tmp_path / "cfg").write_text(f"TARGETKIND = {target}\n")
    theirs = np.loadtxt(call(tmp_path, "HList -C cfg -r a.htk").splitlines())
    frontend = Frontend(FeatureSettings(), ready=ReadyMade(source, width, 100), htk_kind=target)
    require_convertible(frontend.ready, target, theirs.shape[1], "a.htk")
    np.testing.assert_allclose(frontend.frames(values), theirs, atol=1e-5)


@pytest.mark.parametrize("models", ["mono", "tied/hmmdefs"])
def test_a_labs_folder_decodes_and_aligns_as_it_is(files, ssi, tmp_path, models):
    model, features = files / "pizza-order" / models, files / "pizza-order" / "s10.mfc"
    assert ssi("decode", model, features).out == "s10\tYES\n"
    (tmp_path / "table.tsv").write_text(f"id\ttext\tfeatures\ns10\tyes\t{features}\n")
    tiers = silentspeech.align(model, tmp_path / "table.tsv", tmp_path / "out")["s10"]
    assert [label for _, _, label in tiers["phones"] if label != "sp"] == ["sil", "y", "ei", "s", "sil"]


@pytest.mark.parametrize("engine", ["builtin", "htk"])
def test_word_internal_triphones_align_as_with_plain_hvite(files, htk, tmp_path, engine):
    folder = shutil.copytree(files / "voxforge", tmp_path / "lab", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    (folder / "cfg").write_text("TARGETKIND = MFCC_0_D_N_Z\nFORCECXTEXP = T\nALLOWXWRDEXP = F\n")
    options = "-C cfg -H macros -H hmmdefs -a -m -b SENT-END -I words.mlf -l * -i out"
    call(folder, f"HVite {options} dict tiedlist ./sample11.mfc")
    (labels,) = read_labels(folder / "out").values()
    words = " ".join(label.name for label in read_labels(folder / "words.mlf")["sample11"])
    (folder / "table.tsv").write_text(f"id\ttext\tfeatures\na\t{words}\tsample11.mfc\n")
    tiers = silentspeech.align(
        folder / "hmmdefs", folder / "table.tsv", tmp_path / "out", changes={"engine": engine}
    )
    ours = [(round(100 * start), round(100 * end)) for start, end, _ in tiers["a"]["phones"]]
    assert ours == [frame_span(label, 100) for label in labels if label.end > label.start]


def test_a_labs_model_adapts_to_each_speaker_and_keeps_its_kind_of_features(files, ssi, tmp_path):
    """This model takes the files without their mean and static energy."""
    lab = files / "voxforge"
    said = tuple(label.name for label in read_labels(lab / "words.mlf")["sample11"])
    rows = "".join(f"{name}\t{name}\t{' '.join(said)}\t{lab / 'sample11.mfc'}\n" for name in ("ann", "bob"))
    (tmp_path / "table.tsv").write_text(f"id\tspeaker\ttext\tfeatures\n{rows}")
    unchecked = {"screening": False}  # one recording leaves none to check by
    used = silentspeech.adapt(lab, tmp_path / "table.tsv", tmp_path / "new", changes=unchecked)
    assert used == {"ann": 1, "bob": 1}
    assert not set(said) <= set(silentspeech.decode(lab, tmp_path / "table.tsv")["ann"].words)
    decoded = silentspeech.decode(tmp_path / "new", tmp_path / "table.tsv")
    assert [set(said) <= set(one.words) for one in decoded.values()] == [True, True]


def test_a_list_is_found_although_the_mmf_has_a_model_to_spare(files, ssi, tmp_path):
    pizza = files / "pizza-order"
    text = (pizza / "tied/hmmdefs").read_text()
    spare = text[text.rindex("~h") :].split("\n", 1)[1]
    (tmp_path / "hmmdefs").write_text(f'{text}~h "spare"\n{spare}')
    shutil.copy(pizza / "tied/tiedlist", tmp_path)
    arguments = (tmp_path, pizza / "s10.mfc", "--lexicon", pizza / "dict")
    assert ssi("decode", *arguments).out == "s10\tYES\n"
    assert ssi("decode", *arguments, "--references").out == "s10\t\n"


def test_a_text_makes_the_bigram_for_a_labs_model(files, ssi, tmp_path):
    (tmp_path / "text.txt").write_text("bookends kennel kenneth kenya weekend\n" * 5)
    done = ssi(
        "decode",
        files / "voxforge",
        files / "voxforge/sample11.mfc",
        "--lm-text",
        tmp_path / "text.txt",
        "--set",
        "htk_weights=[20,0]",
    )
    assert done.out == "sample11\tBOOKENDS KENNEL KENNETH KENYA WEEKEND\n"


def test_what_does_not_fit_is_named(files, ssi, tmp_path):
    pizza = files / "pizza-order"
    shutil.copy(pizza / "tied/hmmdefs", tmp_path)
    cases = {
        "takes 39 MFCC_D_A_0 values": (pizza / "tied", files / "derived/user.htk"),
        "--set htk_list=FILE": (tmp_path / "hmmdefs", pizza / "s10.mfc"),
        "--lexicon FILE": (
            tmp_path / "hmmdefs",
            pizza / "s10.mfc",
            f"--set=htk_list={pizza / 'tied/tiedlist'}",
        ),
        "of its model list": (pizza / "mono", pizza / "s10.mfc", f"--set=htk_list={pizza / 'tied/tiedlist'}"),
        "normalise=False": (pizza / "tied", pizza / "s10.mfc", "--set=normalise=true"),
        "no model of silence": (files / "htk-mca", pizza / "s10.mfc"),
    }
    for cause, arguments in cases.items():
        done = ssi("decode", *arguments)
        assert done.status and cause in done.err and not done.out


def test_a_pause_that_the_dictionary_never_uses_is_never_taken(model, tmp_path):
    models, model_list = to_htk(model)
    (tmp_path / "mmf").write_bytes(encode_mmf(models))
    entries = parse_entries("one e x_2\nunknown e q\n", "")
    found, lexicon, unsayable = adopt(read_mmf(tmp_path / "mmf"), model_list, entries, "")
    assert (lexicon, unsayable) == ({"one": [("e", "2")]}, ["unknown"])
    assert found.transitions[found.unit_transitions[found.units[SILENCE, SHORT_PAUSE, SILENCE]]][0, -1] == 1
