import pytest

from silentspeech import InputError, UsageError, load_recipe
from silentspeech.model.recipe import PRESETS


@pytest.mark.parametrize("name", PRESETS)
def test_a_resolved_recipe_reads_back_from_anywhere(name, tmp_path):
    recipe = load_recipe(name, {"lips.region": [1, 2, 30, 40], "lexicon": "a b/é.txt"})
    (tmp_path / "recipe.yaml").write_text(recipe.to_yaml(), "utf-8")
    assert load_recipe(tmp_path / "recipe.yaml") == recipe


def test_a_file_as_people_type_it(tmp_path):
    text = (
        "# réglages\r\nBase: Paper\r\nNormalise: yes\r\nlips.region: [1, 2, 3, 4]\r\nlm-text: sub\\lm.txt\r\n"
    )
    (tmp_path / "mine.yaml").write_bytes(text.encode("cp1252"))
    changes = {"normalise": True, "lips": {"region": (1, 2, 3, 4)}, "lm_text": tmp_path / "sub" / "lm.txt"}
    assert load_recipe(tmp_path / "mine.yaml") == load_recipe("paper", changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("normalize: true", "Did you mean 'normalise'"),
        ("rate: fast", "rate is 'fast'"),
        ("seed: 1\nseed: 2", "set twice"),
        ("lips: {follow: yes}\nlips.follow: no", "'lips.follow' is set twice"),
        ("seed: !!bool x", "tag"),
        ("", "not a recipe"),
        ("lips:\n\tfollow: yes", "at line 2"),
        ("a: &x [1]\nb: *x", "alias"),
        ("a: " + "[" * 5000, "nests deeper"),
        pytest.param("a: [" + "1," * 400_000, "10,000 keys", id="long"),
        ("just words", "not a recipe"),
    ],
)
def test_a_bad_file_names_its_cause(text, cause, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(tmp_path / "bad.yaml")


def test_a_network_on_htk_is_wrong_usage():
    with pytest.raises(UsageError, match="HTK"):
        load_recipe("neural", {"engine": "htk"})


@pytest.mark.parametrize("options", [("--set", "nonsense=1"), ("--set", "normalise"), ("--recipe", "best")])
def test_wrong_options_exit_with_two(ssi, options, tmp_path):
    assert ssi("run", tmp_path / "recordings.tsv", tmp_path / "out", *options).status == 2
