"""The manual's examples, and a reader who tries them."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(name):
    """The (language, text) of each fenced block of a page. One without a language is for the shell."""
    (page,) = (page for page in PAGES if page.stem == name)
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(language or "sh", text) for language, text in found]


def examples(name):
    """A page's (language, text) for each command and each piece of Python, in order."""
    for language, text in blocks(name):
        if language == "sh":
            yield from ((language, line) for line in text.replace("\\\n", " ").splitlines())
        elif language == "python":
            yield language, text


class Reader:
    """Types a page's examples as they stand, in the current folder. A word such as CORPUS is a path."""

    def __init__(self, ssi):
        self._ssi = ssi
        self.programs = {"ssi": self.ssi, "make": self._make, "pip": self._pip}
        self.names = {}
        """What the Python examples find defined, and what they define."""
        self.replacements = {}
        """For what cannot stand as it is written, such as a port."""

    def follow(self, name, before=None, without=None):
        """Return what each `ssi` command printed, by its words.

        `before` maps a piece of an example to what the user does first. Examples that hold `without`
        are left out.
        """
        waiting, printed = dict(before or {}), {}
        for language, text in examples(name):
            for piece in [piece for piece in waiting if piece in text]:
                waiting.pop(piece)()
            if without and without in text:
                continue
            if language == "python":
                exec(compile(text, f"{name}.md", "exec"), self.names)
                continue
            for old, new in self.replacements.items():
                text = text.replace(old, new)
            # What stands in brackets is optional, and is given too.
            command, _, target = re.sub(r"(?<= )\[(.*?)\]", r"\1", text).partition(" > ")
            program, *arguments = shlex.split(command, comments=True)
            printed[" ".join(arguments)] = output = self.programs[program](*arguments)
            if target:
                Path(target).write_text(output, "utf-8")
        assert not waiting, f"{name}.md no longer has {list(waiting)}"
        return printed

    def ssi(self, *arguments):
        done = self._ssi(*arguments)
        assert done.status == 0, f"ssi {arguments}\n{done.out}{done.err}"
        return done.out

    @staticmethod
    def _make(*arguments):
        """It would install the package, so it only says what it would do."""
        if shutil.which("make"):
            subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)

    @staticmethod
    def _pip(verb, requirement):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        assert verb == "install"
        assert requirement in {f".[{extra}]" for extra in project["optional-dependencies"]}
