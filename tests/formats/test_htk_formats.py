"""Each of HTK's formats: what is written reads back, untidy files read as clean ones, faults are named."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fuzz
from htk_outputs import call
from silentspeech.errors import InputError
from silentspeech.formats.arpa import format_arpa, parse_arpa
from silentspeech.formats.dictionary import format_dictionary, parse_entries, read_dictionary, to_lexicon
from silentspeech.formats.labels import Label, format_mlf, parse_mlf, read_labels
from silentspeech.formats.mixtures import Mixtures
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import ModelSet, encode_mmf
from silentspeech.formats.names import phone_alias, phone_from_alias
from silentspeech.formats.parameters import encode_parameters, read_parameters, write_parameters
from silentspeech.formats.slf import Link, WordNetwork, format_slf, parse_slf
from silentspeech.formats.transcripts import read_transcripts
from silentspeech.language.ngram import estimate
from toy_corpus import LEXICON

names = st.text("aE'\"\\.3é~-+ɑ", min_size=1, max_size=5)
floats = st.floats(width=32, allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(content):
        path = tmp_path_factory.getbasetemp() / "saved"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@given(
    arrays("f4", st.tuples(st.integers(0, 5), st.integers(1, 5)), elements=floats),
    st.sampled_from([25, 59.94, 60, 121.5]),
)
def test_parameters_read_back_in_both_byte_orders(saved, values, rate):
    big = encode_parameters(values, rate, "USER_D")
    little = struct.pack("<iihH", *struct.unpack(">iihH", big[:12])) + values.astype("<f4").tobytes()
    for content in (big, little):
        found = read_parameters(saved(content))
        assert np.array_equal(found.values, values)
        assert (found.rate, found.kind) == (rate, "USER_D")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named_with_its_frame(saved, value):
    with pytest.raises(InputError, match=r"saved, frame 2 .*value 1 is (nan|inf)"):
        read_parameters(saved(encode_parameters([[0, 0], [0, 0], [0, value]], 60)))


@given(st.lists(st.integers(1, 3), min_size=3, max_size=3), names, st.booleans(), st.booleans(), st.data())
def test_models_read_back_exactly(saved, sizes, name, binary, shared, data):
    shape = (sum(sizes), 2)
    means = data.draw(arrays("f4", shape, elements=floats))
    variances = data.draw(arrays("f4", shape, elements=st.floats(2.0**-60, 2.0**60, width=32)))
    weights = np.repeat(1 / np.array(sizes, "f4"), sizes)
    mixtures = Mixtures(np.cumsum([0, *sizes]), weights, means, variances)
    matrix = 0.75 * np.eye(5, k=1) + 0.25 * np.eye(5) * [1, 1, 1, 1, 0]
    macros = (("a", "b", name + "c"), (name,)) if shared else (("",) * 3, ("",))
    models = ModelSet(
        "USER_D_A",
        (name,),
        np.array([[0, 1, 2]]),
        np.zeros(1, int),
        (matrix,),
        mixtures,
        *macros,
        variances[0],
    )
    found = read_mmf(saved(encode_mmf(models, binary)))
    assert (found.kind, found.names, found.state_names, found.transition_names) == (
        "USER_D_A",
        (name,),
        *macros,
    )
    for field in ("offsets", "weights", "means", "variances"):
        assert np.array_equal(getattr(found.mixtures, field), getattr(mixtures, field))
    assert np.array_equal(found.transitions[0], matrix) and np.array_equal(found.variance_floor, variances[0])


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_shared_parts_dropped_gaussians_and_states_out_of_order(saved, encoding):
    models = read_mmf(saved(fuzz.MMF.decode().replace("\n", "\r\n").encode(encoding)))
    assert (models.names, models.states.tolist()) == (("a", "b"), [[0, -1], [1, 0]])
    np.testing.assert_allclose(models.mixtures.means, [[1, 2], [0, 1e-3], [1, 2]])
    np.testing.assert_allclose(models.mixtures.variances, [[1, 1], [1, 2], [0.1, 0.1]])


GAUSSIAN = "<Mean> 1 0 <Variance> 1 1"
UNUSABLE = {
    "full covariances": ("<VecSize> 1 <USER>", "<Mean> 1 0 <InvCovar> 1 1"),
    "several streams": ("<StreamInfo> 2 1 1 <USER>", f"<Stream> 1 {GAUSSIAN} <Stream> 2 {GAUSSIAN}"),
    "stream weights": ("<VecSize> 1 <USER>", f"<SWeights> 1 0.5 {GAUSSIAN}"),
    "duration models": ("<VecSize> 1 <USER> <PoissonD>", f"{GAUSSIAN} <Duration> 1 1"),
    "discrete probabilities": ("<DISCRETE> <StreamInfo> 1 1", "<NumMixes> 2 <DProb> 1644*2"),
    "tied mixtures": (
        f'<VecSize> 1 <USER> ~m "m1" {GAUSSIAN} ~m "m2" {GAUSSIAN}',
        "<NumMixes> 2 <TMix> m 0.5 0.5",
    ),
    "an input transform": (
        "<VecSize> 1 <USER> <InputXform> <MMFIdMask> * <USER> <LinXform> <VecSize> 1 <BlockInfo> 1 1 "
        "<Block> 1 <Xform> 1 1 2",
        GAUSSIAN,
    ),
}


def one_state(options, state, matrix="0 1 0 0 0.5 0.5 0 0 0"):
    return f'~o {options} ~h "a" <BeginHMM> <NumStates> 3 <State> 2 {state} <TransP> 3 {matrix} <EndHMM>\n'


@pytest.mark.parametrize("feature", UNUSABLE)
@pytest.mark.parametrize("binary", [False, True])
def test_what_the_engine_cannot_use_is_refused_by_name(request, tmp_path, feature, binary):
    (tmp_path / "mmf").write_text(one_state(*UNUSABLE[feature]))
    if binary:
        request.getfixturevalue("htk")
        (tmp_path / "list").write_text("a\n")
        (tmp_path / "empty").touch()
        call(tmp_path, "HHEd -B -H mmf empty list")
        assert b"\0" in (tmp_path / "mmf").read_bytes()
    with pytest.raises(InputError, match=f"uses {feature}"):
        read_mmf(tmp_path / "mmf")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (one_state("<VecSize> 1 <USER>", "<Mean> 1 0 <Variance> 1 0"), "variance is not positive"),
        (one_state("<VecSize> 1 <USER>", "<Mean> 1 nan <Variance> 1 1"), "mean is not a finite"),
        (one_state("<VecSize> 2 <USER>", GAUSSIAN), "row 1: the size of a vector is 1, not 2"),
        (one_state("<VecSize> 1 <USER>", f"<NumMixes> 2 <Mixture> 1 0.5 {GAUSSIAN}"), "weights"),
        (one_state("<VecSize> 1 <USER>", GAUSSIAN, "0 1 0 0 0.5 0.1 0 0 0"), "transitions out of a state"),
        (one_state("<VecSize> 1 <USER>", '~s "x"'), "used before it is defined"),
        (one_state("<VecSize> 1 <USER>", GAUSSIAN)[:-12], "expected 9 numbers"),
        (one_state("<VecSize> 1 <USER>", GAUSSIAN) * 2, "defined twice"),
    ],
)
def test_a_faulty_model_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_mmf(saved(text))


@given(
    st.dictionaries(
        names,
        st.lists(st.tuples(names, st.integers(0, 10**12), st.lists(names, max_size=2)), max_size=3),
        max_size=3,
    )
)
def test_an_mlf_reads_back(said):
    labels = {
        key: [Label(name, t, t + 5, -1.5, tuple(above)) for name, t, above in own]
        for key, own in said.items()
    }
    assert parse_mlf(format_mlf(labels), "") == labels


def test_blank_lines_and_crlf_in_an_mlf(saved):
    clean = read_labels(saved(fuzz.MLF))
    assert clean == {
        "a b": [Label("sil", 0, 100, -1.5, ("'tis",)), Label("3", 100, 200)],
        "é": [Label("one", above=("two",))],
    }
    assert read_labels(saved(b"\xef\xbb\xbf" + fuzz.MLF.replace(b"\n", b" \r\n\r\n").rstrip())) == clean
    assert read_transcripts(saved(fuzz.MLF)) == {"a b": ("'tis",), "é": ("one", "two")}


@given(
    st.dictionaries(
        names,
        st.lists(
            st.lists(
                st.sampled_from(["2", "9", "@", "a~", "ɑ̃", "t-s", "r\\", "'a"]), min_size=1, max_size=3
            ).map(tuple),
            min_size=1,
            max_size=2,
            unique=True,
        ),
        min_size=1,
    )
)
def test_a_dictionary_reads_back(lexicon):
    assert to_lexicon(parse_entries(format_dictionary(lexicon), "")) == lexicon


def test_an_untidy_dictionary_reads_as_the_clean_one(saved):
    untidy = ";;; comment\r\nZOO  Z UW\r\n\r\nA AH\r\nA(2) EY\r\nA AH sp\r\nSENT-END [] sil\r\n'TIS\tT IH Z"
    assert read_dictionary(saved(untidy)) == {
        "ZOO": [("Z", "UW")],
        "A": [("AH",), ("EY",)],
        "'TIS": [("T", "IH", "Z")],
    }


@pytest.mark.parametrize(
    "text",
    [
        "a\tx y\nb\t",
        'Test set\r\n# made today\r\n"a"\t"x y"\r\n"b"\t""\r\n',
        "text;id\nx y;a\n;b\n",
        "a x y\nb",
    ],
)
def test_transcripts_as_people_save_them(saved, text):
    assert read_transcripts(saved(text)) == {"a": ("x", "y"), "b": ()}


def test_a_dictionary_from_a_spreadsheet_gains_no_quotes_or_phones(saved):
    assert read_dictionary(saved('"an"\t"a~"\n"deux"\t"d 2"\n')) == {"an": [("a~",)], "deux": [("d", "2")]}
    with pytest.raises(InputError, match="row 2: '9' stands in a column after the phones"):
        read_dictionary(saved("bas\tb a\ndeux\td 2\t9\n"))


def test_a_one_is_a_probability_only_in_a_column_of_them(saved):
    assert read_dictionary(saved("a 1 2\nb 9\n")) == {"a": [("1", "2")], "b": [("9",)]}
    assert read_dictionary(saved("a 1 2\nb 0.5 9\n")) == {"a": [("2",)], "b": [("9",)]}


def test_all_words_without_phones_are_listed_with_their_rows(saved):
    with pytest.raises(InputError, match=r"(?s)row 2: 'b' has no phones.*row 4: 'd' has no phones"):
        read_dictionary(saved("a a\nb\nc k\nd  \n"))


@given(st.lists(names, min_size=2, max_size=4, unique=True))
def test_phone_aliases_are_safe_and_distinct_in_any_case(phones):
    aliases = [phone_alias(phone) for phone in phones]
    assert [phone_from_alias(alias) for alias in aliases] == phones
    assert all(alias.isascii() and alias.isidentifier() and alias.islower() for alias in aliases)


@given(st.lists(st.lists(names, min_size=1, max_size=4), min_size=1, max_size=5), st.integers(1, 3))
def test_an_arpa_model_reads_back_exactly(sentences, order):
    model = estimate(sentences, {word for words in sentences for word in words}, order)
    found = parse_arpa(format_arpa(model), "")
    assert found.words == model.words
    for ours, theirs in zip(found.orders, model.orders, strict=True):
        assert np.array_equal(ours.ids, theirs.ids)
        assert np.array_equal(ours.log_probabilities, theirs.log_probabilities)
        assert np.array_equal(ours.backoffs, theirs.backoffs)


@given(st.lists(names, min_size=2, max_size=4), names)
def test_a_network_reads_back(words, word):
    network = WordNetwork(tuple(words), (Link(0, 1, -2.5), Link(1, len(words) - 1, 0.0, word)))
    assert parse_slf(format_slf(network), "") == network


def test_a_networks_base_and_long_field_names(saved):
    network = fuzz.read_slf(saved(fuzz.SLF))
    assert network.nodes == ("!NULL", "a b", "'tis")
    assert network.links == (Link(0, 1, pytest.approx(np.log(10**-1.5))), Link(1, 2, 0, "x"))


def test_htk_reads_our_labels_dictionaries_networks_and_parameters(htk, tmp_path):
    words = sorted(set(LEXICON) - {"!NULL"})
    labels = {"a": [Label(word, 10 * n, 10 * n + 10) for n, word in enumerate(words)]}
    network = WordNetwork(("!NULL", *words, "!NULL"), tuple(Link(n, n + 1) for n in range(len(words) + 1)))
    texts = {
        "in.mlf": format_mlf(labels),
        "in.slf": format_slf(network),
        "dict": format_dictionary({word: [("a", f"b{n}")] for n, word in enumerate(words)}),
        "expand": "EX\n",
        "empty": "",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    call(tmp_path, "HLEd -l * -i out.mlf empty in.mlf")
    assert read_labels(tmp_path / "out.mlf") == labels
    call(tmp_path, "HLEd -l * -d dict -i out.mlf expand in.mlf")
    assert [label.name for label in read_labels(tmp_path / "out.mlf")["a"][1::2]] == [
        f"b{n}" for n in range(len(words))
    ]
    call(tmp_path, "HBuild -x in.slf dict out.slf")
    assert fuzz.read_slf(tmp_path / "out.slf").words == set(words)
    write_parameters(tmp_path / "a.htk", [[1.5, -2], [3, 4e-3]], 60)
    assert list(map(float, call(tmp_path, "HList -r a.htk").split())) == [1.5, -2, 3, 4e-3]


def test_hbuild_reads_our_arpa_model(htk, tmp_path):
    words = sorted(set(LEXICON) - {"!NULL"})
    (tmp_path / "lm").write_text(format_arpa(estimate([words], words, 2)), "utf-8")
    (tmp_path / "dict").write_text(format_dictionary({w: [("a",)] for w in ("<s>", "</s>", *words)}), "utf-8")
    (tmp_path / "cfg").write_text("RAWMITFORMAT = T\n")  # ARPA files do not escape a leading quote
    call(tmp_path, "HBuild -C cfg -s <s> </s> -n lm dict out.slf")
    assert fuzz.read_slf(tmp_path / "out.slf").words == {"<s>", "</s>", *words}
