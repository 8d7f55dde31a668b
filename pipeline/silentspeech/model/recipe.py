"""A recipe: every setting of a run, from a preset or a YAML file, with the user's changes."""

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import yaml
from pydantic import BeforeValidator, ValidationError

from silentspeech.engines.settings import TrainingSettings
from silentspeech.errors import InputError, UsageError
from silentspeech.features.settings import FeatureSettings
from silentspeech.files import StrPath, read_text
from silentspeech.language.settings import LanguageModelSettings, PromptSettings
from silentspeech.neural.settings import NetworkSettings
from silentspeech.search.settings import SearchSettings
from silentspeech.settings import Settings, setting
from silentspeech.words.settings import WordSettings

PRESETS = ("paper", "standard", "neural")
MAX_RECIPE_BYTES = 1 << 20
MAX_NESTING = 20
MAX_VALUES = 10_000
_Language = Annotated[str | None, BeforeValidator(lambda code: "no" if code is False else code)]
"""YAML reads Norwegian's code as false."""


class SplitSettings(Settings):
    """The split that is drawn for a corpus without one."""

    test_share: float = setting(0.06, "The share of the sentences drawn for test.", ge=0, lt=1)
    dev_sentences: int = setting(20, "How many other sentences are drawn for development.", ge=1)
    train_sentences: int | None = setting(
        None, "Train on only so many recordings, for a learning curve.", ge=1
    )


class Recipe(FeatureSettings):
    """Every setting. The feature settings stand at the top level, the others in groups."""

    base: Literal["paper", "standard", "neural"] = setting(
        "standard", "The preset that a recipe file starts from.", paper="paper", neural="neural"
    )
    seed: int = setting(0, "Seeds every random choice.", ge=0, lt=1 << 32)
    streams: Literal["both", "tongue", "lips"] = setting(
        "both", "The streams to learn from, of those in the table."
    )
    engine: Literal["builtin", "htk"] = setting("builtin", "What trains, aligns and decodes.")
    htk_path: Path | None = setting(None, "The folder of HTK's programs; empty to look on PATH.")
    htk_list: Path | None = setting(None, "The model list of a lab's HTK model; empty to look beside it.")
    htk_weights: tuple[float, float] = setting((5.0, 0.0), "HVite's `-s` and `-p`, for a lab's HTK model.")
    language: _Language = setting(None, "Such as `fr` or `en`: spells out numbers, pronounces new words.")
    lexicon: Path | None = setting(None, "A pronouncing dictionary.")
    phone_classes: Path | None = setting(None, "Phone classes for the trees, a class a line.")
    phone_labels: Path | None = setting(None, "An MLF or a folder of label files that seeds the phones.")
    lm_text: Path | None = setting(None, "Text or an ARPA model; empty for the training sentences.")
    cache: Path | None = setting(None, "A folder of finished work that runs share; empty for each its own.")
    screening: bool = setting(
        True, "Leave out recordings with bad frames or wrong texts, and check adaptation."
    )
    tuning: Literal["errors", "balance"] = setting(
        "errors", "Tune for fewest errors, or until insertions and deletions balance.", paper="balance"
    )
    across: str | None = setting(
        None, "A column, such as `mode` or `session`: also train on each value alone, and test on every one."
    )
    choose_rate: bool = setting(
        True, "Raise `rate` for a fast speaker. Giving `rate` turns this off.", paper=False
    )
    adaptation_tempo: bool = setting(True, "Let an adapted model's frame rate follow the new tempo.")
    adaptation_sentences: int = setting(
        30, "For `across`: the sentences of the tested value to adapt from.", ge=0
    )
    pool_speakers: bool = setting(False, "Train one model, `pooled`, on all speakers, to adapt from.")
    split: SplitSettings = SplitSettings()
    training: TrainingSettings = TrainingSettings()
    lm: LanguageModelSettings = LanguageModelSettings()
    search: SearchSettings = SearchSettings()
    network: NetworkSettings = NetworkSettings()
    words: WordSettings = WordSettings()
    prompts: PromptSettings = PromptSettings()

    def features(self) -> FeatureSettings:
        """The settings of the features alone."""
        return FeatureSettings(**{name: getattr(self, name) for name in FeatureSettings.model_fields})

    def by_key(self) -> dict[str, Any]:
        """Every setting under its dotted key."""
        return dict(flatten(self.model_dump()))

    def shown(self) -> dict[str, Any]:
        """For a report, which is sent on: files go by their names alone."""
        values = self.by_key()
        if self.lm.pretrained and Path(self.lm.pretrained).is_absolute():
            values["lm.pretrained"] = Path(self.lm.pretrained)
        return {key: value.name if isinstance(value, Path) else value for key, value in values.items()}

    def portable(self) -> dict[str, Any]:
        """The settings as JSON, without the paths, which mean nothing on another machine."""
        return self.model_dump(mode="json", exclude=set(_PATHS))

    def to_yaml(self) -> str:
        """Every setting as resolved; `load_recipe` reads it back."""
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


_PATHS = [name for name, field in Recipe.model_fields.items() if field.annotation == Path | None]
_KEYWORDS = [name for name, field in Recipe.model_fields.items() if get_origin(field.annotation) is Literal]


def load_recipe(source: StrPath = "standard", changes: Mapping[str, Any] | None = None) -> Recipe:
    """The preset or YAML file `source`, with `changes` such as `{"lips.region": [16, 8, 64, 48]}`."""
    written: dict[str, Any] = {"base": str(source).lower()}
    if written["base"] not in PRESETS:
        path = Path(source)
        if not path.suffix and not path.exists():
            raise UsageError(f"There is no recipe '{source}'. Choose {', '.join(PRESETS)} or a YAML file.")
        document = parse_yaml(read_text(path, MAX_RECIPE_BYTES), str(path))
        if not isinstance(document, dict):
            raise InputError(f"{path} is not a recipe. Write a setting a line, such as 'normalise: true'.")
        keys = Counter(key for key, _ in flatten(document))
        if twice := [key for key, count in keys.items() if count > 1]:
            raise InputError(f"{path}: '{twice[0]}' is set twice. Keep one of the two.")
        written = _rate_kept(_anchored(dict(flatten(document)), path.parent))
        _resolve(written, str(path), InputError)
    return _changed(written, changes or {})


def change_recipe(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """`recipe` with `changes`, as `load_recipe` takes them."""
    return _changed(recipe.by_key(), changes)


def _changed(values: Mapping[str, Any], changes: Mapping[str, Any]) -> Recipe:
    recipe = _resolve(
        {**values, **_rate_kept(_anchored(dict(flatten(changes)), Path()))}, "--set", UsageError
    )
    if recipe.network.enabled and recipe.engine == "htk":
        raise UsageError("HTK cannot decode with a network. Use --engine builtin, or another recipe.")
    return recipe


def _rate_kept(given: dict[str, Any]) -> dict[str, Any]:
    """A rate that the user gave is not raised, unless they ask for that too."""
    return {"choose_rate": False, **given} if "rate" in given else given


def parse_yaml(text: str, place: str) -> Any:
    """One YAML value, without aliases, tags, repeated keys or deep nesting."""
    try:
        depth = 0
        for count, event in enumerate(yaml.parse(text, yaml.SafeLoader)):
            if count > MAX_VALUES:
                raise InputError(f"{place} has over {MAX_VALUES:,} keys and values. Name a recipe file.")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING or isinstance(event, yaml.AliasEvent):
                raise InputError(
                    f"{place} nests deeper than {MAX_NESTING} levels or has an alias. Flatten it."
                )
            if tag := getattr(event, "tag", None):
                raise InputError(f"{place} has the YAML tag '{tag}'. Remove it, or put the value in quotes.")
        return yaml.load(text, _UniqueKeys)
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{place} is not valid YAML: {cause}") from error


class _UniqueKeys(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            keys = [key.value for key, _ in node.value]
            raise ValueError(f"'{max(keys, key=keys.count)}' is set twice. Keep one of the two.")
        return mapping


def flatten(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings as (dotted key, value)."""
    for key, value in values.items():
        name = prefix + str(key).strip().lower().replace("-", "_")
        yield from flatten(value, f"{name}.") if isinstance(value, Mapping) else [(name, value)]


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With absolute paths, so that the resolved recipe reruns from anywhere."""
    paths = {key: str(values[key]).replace("\\", "/") for key in _PATHS if values.get(key) is not None}
    return values | {key: (folder / Path(path).expanduser()).absolute() for key, path in paths.items()}


def _resolve(values: Mapping[str, Any], place: str, error_type: type[InputError]) -> Recipe:
    values = {**values, **{key: values[key].lower() for key in _KEYWORDS if isinstance(values.get(key), str)}}
    tree = Recipe.preset(str(values.get("base", "standard"))).model_dump()
    known = dict(flatten(tree))
    for key, value in values.items():
        if key not in known:
            close = [name for name in known if key in name.split(".")] or difflib.get_close_matches(
                key, known
            )
            hint = f"Did you mean '{close[0]}'?" if close else "docs/recipes.md lists them."
            raise error_type(f"{place}: there is no setting '{key}'. {hint}")
        *groups, name = key.split(".")
        branch = tree
        for group in groups:
            branch = branch[group]
        branch[name] = value
    try:
        return Recipe.model_validate(tree)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))} is {e['input']!r}: {e['msg']}." for e in error.errors()]
        raise error_type(f"{place}: {' '.join(faults)}") from error
