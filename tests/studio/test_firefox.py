"""Recording and talking in Firefox, which has other ways to read a camera and a microphone than Chromium."""

import base64
import itertools
import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from websockets.sync.client import connect

from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus

PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
}
HELPERS = """
const $ = (id) => document.getElementById(id);
const until = async (holds) => {
  for (let left = 1200; !holds(); await new Promise((done) => setTimeout(done, 100))) {
    if (!left--) throw new Error(`${holds}: ${document.querySelector("main").innerText}`);
  }
};
const press = async (id) => (await until(() => $(id).checkVisibility() && !$(id).disabled), $(id).click());
"""


@contextmanager
def firefox(profile, address):
    """Yield a function that runs a script in the page, by WebDriver BiDi."""
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("no firefox on PATH")
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(
            f"user_pref{json.dumps(item)};\n".replace("[", "(").replace("]", ")")
            for item in PREFERENCES.items()
        )
    )
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (
        (profile / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=subprocess.PIPE, text=True) as browser,
    ):
        try:
            remote = next(
                found[0] for line in browser.stderr if (found := re.search(r"ws://127.0.0.1:\d+", line))
            )
            with connect(f"{remote}/session", proxy=None, ping_interval=None) as socket:
                numbers = itertools.count()

                def call(method, **params):
                    socket.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
                    return json.loads(socket.recv(300))["result"]

                def run(script):
                    whole = f"(async () => {{ {HELPERS} {script} }})()"
                    done = call(
                        "script.evaluate", expression=whole, target={"context": tab}, awaitPromise=True
                    )
                    assert done["type"] == "success", done["exceptionDetails"]["text"]
                    return done["result"].get("value")

                call("session.new", capabilities={})
                tab = call("browsingContext.getTree")["contexts"][0]["context"]
                call("browsingContext.navigate", context=tab, url=address, wait="complete")
                yield run
        finally:
            browser.terminate()


def test_phrases_are_recorded_with_their_sound_and_talked_with(shared, tmp_path):
    rows = {row.id: row for row in read_corpus(shared / "data" / "webcam-phrases")}
    clips, folder = (
        {"t1_00": "Bonjour", "t1_01": "Non merci", "t1_02": "Oui", "t2_01": None},
        tmp_path / "studio",
    )
    folder.mkdir()
    profile = {
        "speaker": "anna",
        "phrases": list(filter(None, clips.values())),
        "material": "phrases",
        "mode": "vocalized",
    }
    (folder / "studio.json").write_text(json.dumps({"format": 2, "profiles": [profile]}))
    command = [sys.executable, "-m", "silentspeech", "studio", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with firefox(tmp_path / "profile", server.stdout.readline().strip()) as run:
                run(Path(__file__).with_name("camera.js").read_text())
                for key in clips:
                    frames = np.concatenate(
                        [block.frames for block in recording_stream(rows[key], "lips").blocks()]
                    )
                    run(f"addClip('{key}', 100, 50, '{base64.b64encode(frames.tobytes()).decode()}')")
                run("""location.hash = "setup"; await press("allow");
                    await until(() => $("device-sound").value); location.hash = "record";""")
                run("window.probe = new AudioContext()")
                for key in list(clips)[:3]:
                    run(f"""cameras[0].show("{key}"); await press("record-toggle");
                        await cameras[0].play("{key}"); await press("record-toggle");
                        await until(() => $("record-status").textContent === "Ready");""")
                said = run("""cameras[0].show("t2_01"); location.hash = "talk";
                    await until(() => $("talk-status").textContent === "Listening");
                    await cameras[0].play("t2_01"); await press("speak");
                    await until(() => !$("stop-voice").disabled); await until(() => $("stop-voice").disabled);
                    return $("history").querySelector("button").textContent + $("alerts").innerText;""")
                has_loudspeaker = run("return probe.state") == "running"  # without one, Firefox hears nothing
        finally:
            server.kill()
    takes = read_corpus(folder)
    assert said == "Non merci" and len(takes) == 3
    for take in takes:
        assert ("soundless" in take.extra.get("flags", "")) != has_loudspeaker
        assert not has_loudspeaker or soundfile.info(take.audio).duration > 1
