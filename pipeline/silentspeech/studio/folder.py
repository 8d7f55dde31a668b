"""A studio's folder: what all its speakers share."""

import threading
from collections.abc import Sequence
from pathlib import Path

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.corpus.table import TABLE_NAMES
from silentspeech.language.sentences import guess_language
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.runtime.workspace import OWNER_ONLY, PRIVATE
from silentspeech.studio import settings
from silentspeech.studio.layout import VOICES
from silentspeech.studio.messages import Refusal
from silentspeech.studio.migration import migrate
from silentspeech.studio.settings import Profile, name_key
from silentspeech.studio.tables import read_rows


class Folder:
    """The table, the profiles and the common files. The table can be edited while the studio runs."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.private = self.root / PRIVATE
        self.root.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
        self.private.mkdir(exist_ok=True)
        self.table = self.common(*TABLE_NAMES) or self.root / TABLE_NAMES[0]
        self.lock = threading.RLock()
        """Held to change tables or profiles, and to read a table, which Windows cannot replace meanwhile."""
        migrate(self.root, self.table)
        self._profiles = settings.read_profiles(self.root / settings.FILE)
        self.profiles()  # a table or recipe that cannot be read is named before the page opens

    def recordings(self) -> list[Recording]:
        """Every row of the table."""
        with self.lock:
            return read_rows(self.table)

    def profiles(self) -> dict[str, Profile]:
        """By `name_key`, for all who have a profile or a row. The table's spelling of a name holds."""
        with self.lock:
            for speaker, rows in group_by(self.recordings(), "speaker").items():
                known = self._profiles.get(name_key(speaker)) or self._first_profile(rows)
                self._profiles[name_key(speaker)] = known.model_copy(update={"speaker": speaker})
            return {key: profile.renewed() for key, profile in self._profiles.items()}

    def store(self, profile: Profile | None, instead_of: str = "") -> None:
        """Keep a profile, and forget that of the speaker `instead_of`."""
        with self.lock:
            profiles = {key: old for key, old in self._profiles.items() if key != name_key(instead_of)}
            if profile:
                profiles[name_key(profile.speaker)] = profile
            settings.write_profiles(self.root / settings.FILE, profiles.values())
            self._profiles = profiles

    def recipe(self, **changes: object) -> Recipe:
        """`recipe.yaml`, or else the standard recipe."""
        return load_recipe(self.common("recipe.yaml") or "standard", changes)

    def common(self, *names: str) -> Path | None:
        """The first of these files that the folder holds."""
        return next((self.root / name for name in names if (self.root / name).exists()), None)

    def voices(self) -> list[str]:
        """The names of the Piper voices."""
        return sorted(path.name for path in (self.root / VOICES).glob("*.onnx"))

    def holds(self, path: Path) -> bool:
        """Whether `path` is a file within the folder, wherever links lead."""
        return path.is_file() and path.resolve().is_relative_to(self.root)

    def inside(self, path: Path | None) -> Path:
        """`path`, if it may be served."""
        if path is None or not self.holds(path):
            raise Refusal("no-such-file")
        return path

    def _first_profile(self, rows: Sequence[Recording]) -> Profile:
        language = self.recipe().language or guess_language([row.text for row in rows])
        return Profile(speaker=rows[0].speaker, language=language or "en")
