"""The real page in Chromium, against `ssi studio`, with real clips as the camera."""

import base64
import io
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus, write_corpus

PATIENCE = 120_000
"""Milliseconds. Only a failing test waits this long."""
LAPTOP, TABLET = {"width": 1366, "height": 650}, {"width": 768, "height": 1024}
SCRIPT = "<script>document.title = 'run'</script>"
MOUTHED = "pgaq6n"
"""One of the training sentences: these tests are of the page, not of accuracy."""


def frames_of(row):
    return np.concatenate([block.frames for block in recording_stream(row, "lips").blocks()])


@pytest.fixture(scope="module")
def grid(shared):
    return {row.id: row for row in read_corpus(shared / "data" / "grid-s1")}


@pytest.fixture(scope="module")
def browser(shared, tmp_path_factory):
    """Its own camera shows a face at 1280 by 720, and its microphone beeps."""
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no chromium on PATH")
    )
    camera = tmp_path_factory.mktemp("camera") / "camera.y4m"
    with camera.open("wb") as file:
        file.write(b"YUV4MPEG2 W1280 H720 F10:1 Ip A1:1 C420\n")
        for face in frames_of(read_corpus(shared / "data" / "grid-s1" / "faces.tsv")[0])[20:50:3]:
            frame = np.pad(cv2.resize(face, (900, 720)), ((0, 0), (190, 190)), constant_values=255)
            frame = (frame * (219 / 255) + 16.5).astype(np.uint8)
            file.write(b"FRAME\n" + frame.tobytes() + b"\x80" * (frame.size // 2))
    fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*fake, f"--use-file-for-fake-video-capture={camera}"]
        )


class User:
    """Someone at the page, who has only a keyboard, or only a touch screen."""

    def __init__(self, page, server, touch):
        self.page, self.server, self.touch = page, server, touch
        self.spoken = []
        page.on(
            "request",
            lambda sent: "/api/speech" in sent.url and self.spoken.append(sent.post_data_json["text"]),
        )

    def use(self, control, key=None):
        """Tap the control; or press its key, or Enter on it."""
        control = self.page.locator(control) if isinstance(control, str) else control
        expect(control).to_be_visible()
        expect(control).to_be_enabled()
        if self.touch:
            control.tap()
        elif key:
            self.page.keyboard.press(key)
        else:
            assert control.evaluate("(element) => element.tabIndex") == 0
            control.press("Enter")

    def named(self, name, role="button"):
        return self.page.get_by_role(role, name=name, exact=True)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def go_to(self, view):
        self.use(f"nav [href='#{view}']")
        expect(self.page.locator(f"#{view}")).to_be_visible()

    def look(self, name, *in_sight):
        """The view passes axe-core, and at both sizes is no wider than the screen and shows `in_sight`.

        If SSI_SCREENSHOTS names a folder, a picture at each size is left there.
        """
        found = Axe().run(self.page).response["violations"]
        assert [(one["id"], [node["html"] for node in one["nodes"]]) for one in found] == []
        own = self.page.viewport_size
        for size in sorted((LAPTOP, TABLET), key=own.__eq__):
            self.page.set_viewport_size(size)
            self.page.evaluate("scrollTo(0, 0)")
            if folder := os.environ.get("SSI_SCREENSHOTS"):
                self.page.screenshot(path=f"{folder}/{name}-{size['width']}.png")
            assert self.page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            for selector in in_sight:
                expect(self.page.locator(selector)).to_be_in_viewport(ratio=0.98)

    def camera(self, script):
        return self.page.evaluate(f"async () => {{ const [camera, second] = cameras; await ({script}); }}")

    def load(self, name, frames):
        clip = [name, frames.shape[2], frames.shape[1], base64.b64encode(frames.tobytes()).decode()]
        self.page.evaluate("(clip) => addClip(...clip)", clip)

    def add_speaker(self, name):
        self.page.locator("#new-name").fill(name)
        self.use("#new-speaker button")
        expect(self.page.locator("#own-name")).to_have_text(name)

    def find_cameras(self):
        self.go_to("setup")
        self.use("#allow")
        expect(self.page.locator("#monitor-lips")).to_be_visible()

    def take(self, clip, during="0", view="record"):
        self.camera(f"cameras.forEach((one) => one.show('{clip}'))")
        self.use(f"#{view}-toggle", "Space")
        self.sees(f"#{view}-status", "●")
        self.camera(f"Promise.all([...cameras.map((one) => one.play('{clip}')), {during}])")
        self.use(f"#{view}-toggle", "Space")
        expect(self.page.locator(f"#{view}-status")).not_to_contain_text("●")
        expect(self.page.locator(f"#{view}-status")).not_to_contain_text("…")

    @contextmanager
    def hears(self, text):
        with self.page.expect_response("**/api/speech?*") as speech:
            yield
        assert speech.value.ok and self.spoken[-1] == text
        samples, rate = soundfile.read(io.BytesIO(self.page.request.fetch(speech.value.request).body()))
        assert len(samples) > rate / 4 and samples.std() > 0.01


@contextmanager
def opened(browser, folder, *, touch=False, locale="en-GB", own_camera=False):
    command = [sys.executable, "-m", "silentspeech", "studio", folder, "--port", "0", "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        browser.new_context(viewport=TABLET if touch else LAPTOP, has_touch=touch, locale=locale) as tabs,
    ):
        try:
            if not own_camera:
                tabs.add_init_script(path=Path(__file__).with_name("camera.js"))
            address, page, faults = server.stdout.readline().strip(), tabs.new_page(), []
            home = address.partition("?")[0]
            page.set_default_timeout(PATIENCE)
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on("request", lambda sent: home in sent.url or faults.append(sent.url))
            page.goto(address)
            expect(page.locator("#start")).to_be_visible()
            yield User(page, server, touch)
            assert faults == []
        finally:
            server.kill()


def test_a_newcomer_is_led_to_a_spoken_phrase_by_touch_in_french(browser, shared, tmp_path):
    rows = {row.id: row for row in read_corpus(shared / "data" / "webcam-phrases")}
    phrases = ["Bonjour", "Non merci", SCRIPT, "À demain"]
    with opened(browser, tmp_path, touch=True, locale="fr-FR") as user:
        page = user.page
        for n in range(4):
            user.load(f"first-{n}", frames_of(rows[f"t1_0{n}"]))
        user.load("again", frames_of(rows["t2_01"]))
        expect(page.locator("h1")).to_have_text("Accueil")
        user.add_speaker("Zoé")
        user.look("start", "#next")
        user.use("#next")
        user.use("#allow")
        user.sees("#mouth-status", "Aucun visage")
        page.locator("#monitor-lips video").tap()
        user.sees("#mouth-status", "Bouche indiquée")
        user.look("setup", "#monitor-lips video", "#next")
        user.use(page.locator("#monitor-lips").get_by_role("button", name="Automatique"))
        user.use("#next")
        for phrase in phrases:
            if phrase == SCRIPT:
                page.locator("#phrase").fill(phrase)
            user.use("#phrase-add" if phrase == SCRIPT else user.named(phrase))
            user.sees("#phrase-list", phrase)
        user.look("phrases", "#next")
        user.use("#next")
        for n, phrase in enumerate(phrases):
            expect(page.locator("#prompt")).to_have_text(phrase)
            user.take(f"first-{n}")
        user.look("record-fr", "#prompt", "#last-take")
        user.camera("camera.show('again')")
        user.use("#next")
        user.sees("#talk-status", "écoute")

        hide = "(value) => Object.defineProperty(document, 'hidden', { value, configurable: true })"
        page.evaluate(hide, True)
        with page.context.new_page() as other_tab:
            other_tab.goto(page.url.partition("#")[0])
            other_tab.locator("#new-name").tap()
            user.sees("#talk-status", "En pause")
        page.evaluate(hide, False)
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        user.sees("#talk-status", "écoute")

        with user.hears("Non merci"):
            user.camera("camera.play('again')")
            expect(page.locator("#sentence")).to_have_text("Non merci")
            if page.locator("#waiting").is_visible():
                user.use("#speak")
        user.sees("#next", "Choisir des phrases")
        with user.hears(SCRIPT):
            user.use(page.locator("#favourites").get_by_role("button", name=SCRIPT))
        page.locator("#typed").fill(typed := "Je voudrais bien rentrer à la maison avant ce soir")
        with user.hears(typed):
            user.use(user.named("Le dire"))
        user.use(user.named(f"Favori : {typed}".replace(" :", "\u00a0:")))
        user.sees("#favourites", typed)
        user.look("talk-fr", "#sentence", "#typed", "#stop-voice")
        user.use("#large-letters")
        expect(page.locator("#billboard")).to_have_text(typed)
        user.look("large", "#billboard", "#large-letters")
        user.use("#large-letters")
        with user.hears("Non merci"):
            user.use(page.locator("#history").get_by_role("button", name="Non merci", exact=True))

        user.go_to("start")
        with page.expect_download() as download:
            user.use("#export")
        assert "recordings.tsv" in zipfile.ZipFile(download.value.path()).namelist()
        user.add_speaker("Ben")
        user.go_to("talk")
        user.sees("#sentence", "au moins deux formules")
        expect(page.locator("#talk")).not_to_contain_text("merci")
        user.go_to("start")
        page.locator("#other-name").fill("Benoît")
        user.use(user.named("Renommer"))
        user.sees("#speakers", "Benoît")
        user.use("#delete")
        user.look("delete")
        user.use("#delete-confirm")
        expect(page.locator("#speakers")).to_have_text("Zoé")
        assert page.title() != "run"


def test_from_a_small_corpus_to_a_conversation_by_keyboard(browser, grid, shared, tmp_path):
    known = [row for row in grid.values() if row.split == "train" and row.text.startswith("place")]
    held_out = {row.id: split for row, split in zip(known[-24:], ["dev", "dev", "test"] * 8, strict=True)}
    broken = replace(known[0], streams={"lips": tmp_path / "lost.mp4"})
    rows = [replace(row, split=held_out.get(row.id, "train")) for row in [*known[1:], broken]]
    write_corpus(tmp_path / "recordings.tsv", rows)
    shutil.copy(shared / "data" / "grid-s1" / "lexicon.txt", tmp_path)
    (tmp_path / "recipe.yaml").write_text(
        "training: {projection: 30, smoothing: 50, split_gain: 0.3, mmi_passes: 0}"
    )
    text, clip = grid[MOUTHED].text, frames_of(grid[MOUTHED])
    nod = np.array([np.roll(clip[-1], round(7 * np.sin(step / 4)), axis=0) for step in range(26)])

    with opened(browser, tmp_path) as user:
        page = user.page
        for name, frames in {"said": clip, "nod": nod, "lost": frames_of(known[0])}.items():
            user.load(name, frames)
        user.find_cameras()
        for name, value in {"Left": "16", "Top": "8", "Width": "64", "Height": "48"}.items():
            page.locator("#monitor-lips").get_by_label(name).fill(value)
        page.keyboard.press("Tab")
        user.sees("#mouth-status", "Region fixed")
        page.locator("#own-words").fill("yes, no")
        user.go_to("recalibrate")
        user.sees("#monitor-lips .advice", "Across")
        expect(page.locator("#monitor-lips .reference")).to_have_js_property("naturalWidth", 96)
        user.look("recalibrate", "#monitor-lips .advice")

        user.go_to("train")
        user.use("#train-start")
        user.go_to("talk")
        user.sees("#talk-status", "Listening")  # it has noticed that training has ended

        confirm = page.get_by_label("Ask even when sure")
        with page.expect_response("**/api/settings?*"):
            confirm.press("Space")
        page.keyboard.press("Space")  # ends the sentence
        for status in ("Paused", "Listening"):
            page.keyboard.press("l")
            user.sees("#talk-status", status)
        expect(confirm).to_be_checked()

        user.camera("camera.play('said')")
        expect(page.locator("#correction")).to_have_value(text)
        user.look("talk", "#sentence", "#alternatives", "#speak", "#typed")
        assert user.spoken == []
        other = page.locator("#alternatives button").first.text_content()[1:]
        with user.hears(other):
            page.keyboard.press("1")
        page.keyboard.press("c")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(corrected := text.replace("place", "set"))
        with user.hears(corrected):
            page.keyboard.press("Enter")
        user.sees("#talk-status", "Listening")
        user.camera("camera.play('nod')")
        page.keyboard.press("Space")
        user.sees("#talk-status", "Listening")
        expect(page.locator("#sentence")).to_have_text(corrected)
        page.keyboard.press("k")
        user.sees("#keep-text", "Kept")
        kept = read_corpus(tmp_path)[-1]
        assert kept.text == corrected and len(frames_of(kept)) > len(nod) + 15
        with user.hears(corrected):
            page.keyboard.press("a")
        page.keyboard.press("t")
        page.keyboard.type(long := "a long sentence, " * 9 + "to be stopped")
        page.keyboard.press("Enter")
        user.use("#stop-voice", "Escape")
        expect(page.locator("#stop-voice")).to_be_disabled()
        assert user.spoken == [other, corrected, corrected, long]

        user.go_to("train")
        user.sees("#understanding", "in 8 sentences that it had not seen")
        user.sees("#left-out", broken.text)
        user.look("train", "#understanding")
        user.use(user.named(f"Retake: {broken.text}"))
        user.sees("#prompt", broken.text)
        user.take("lost")
        expect(page.locator("#understanding")).to_be_visible()
        expect(page.locator("#left-out")).not_to_contain_text(broken.text)

        user.go_to("names")
        page.locator("#name").fill("Nguyễn")
        page.keyboard.press("Enter")
        user.sees("#name-list", "Nguyễn")
        with page.expect_response("**/api/pronunciation?*"):
            page.locator("#name-list input").fill("win")
            page.keyboard.press("Enter")
        user.sees("#name-list", "/w ih n/")
        user.look("names", "#name-list textarea")
        page.locator("#name-list textarea").fill("place it now")
        user.use("#name-list .primary")
        user.sees("#prompt", "Nguyễn, place it now")
        user.take("said")
        user.sees("#name-list", "further takes")

        user.go_to("record")
        page.get_by_role("combobox", name="Prompts").focus()
        page.keyboard.press("ArrowDown")
        for word, name in {"yes": "said", "no": "lost"}.items():
            expect(page.locator("#prompt")).to_have_text(word)
            user.take(name)
        user.go_to("practise")
        user.sees("#target", "yes")
        user.take("said", view="practise")
        user.sees("#verdict", "Recognised")
        user.look("practise", "#target", "#verdict-card")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#verdict-card")).to_be_hidden()


def test_takes_outlast_slips_and_failing_cameras_and_a_killed_server(browser, grid, tmp_path):
    (tmp_path / "prompts.tsv").write_text(f"text\nfirst\n{SCRIPT}\nthird\n")

    def texts():
        return [row.text for row in read_corpus(tmp_path)] if (tmp_path / "recordings.tsv").exists() else []

    with opened(browser, tmp_path) as user:
        page, alerts = user.page, user.page.locator("#alerts")
        user.load("clip", frames_of(grid[MOUTHED])[10:55])
        user.add_speaker("anna")
        user.find_cameras()
        page.locator("#device-tongue").select_option("first")
        user.sees("#alerts", "One camera cannot film both")
        page.locator("#device-tongue").select_option("second")
        expect(alerts).to_be_empty()
        user.sees("#monitor-tongue", "96 × 64")
        user.sees("#mouth-status", "No face")  # both move the picture when they appear
        box = page.locator("#monitor-tongue video").bounding_box()
        page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 4)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 3 / 4, box["y"] + box["height"] * 3 / 4)
        with page.expect_response("**/api/settings?*") as saved:
            page.mouse.up()
        assert saved.value.request.post_data_json == {"regions": {"tongue": [24, 16, 48, 32]}}

        user.go_to("record")
        user.use("#record-toggle", "Space")
        user.camera("second.plug(false)")
        user.sees("#prompt", "Waiting for the tongue camera")
        user.sees("#alerts", "was lost")
        user.camera("second.plug(true)")
        user.sees("#prompt", "first")
        expect(alerts).to_be_empty()
        assert texts() == []

        other_tab = page.context.new_page()
        other_tab.goto(page.url.partition("#")[0])
        User(other_tab, user.server, touch=False).add_speaker("ben")
        other_tab.close()
        user.take("clip", "setTimeout(() => (camera.zoom = 2), 700)")
        user.sees("#last-flags", "nothing amiss")
        user.sees("#monitor-lips", "192 × 128")
        [good] = read_corpus(tmp_path)
        assert (good.speaker, list(good.streams), frames_of(good).shape[1:]) == (
            "anna",
            ["tongue", "lips"],
            (64, 96),
        )

        page.keyboard.press("r")
        page.evaluate("() => [1, 2].forEach(() => document.getElementById('record-toggle').click())")
        user.sees("#alerts", "too short")
        for fault, alert, flag in (
            ("stalled", "stopped sending", "stalled"),
            ("black", "shows nothing", "black"),
        ):
            user.use("#record-toggle", "Space")
            user.camera(f"(second.play('clip'), camera.play('clip').then(() => (camera.{fault} = true)))")
            user.sees("#alerts", alert)
            page.wait_for_timeout(1500 * (fault == "black"))
            page.keyboard.press("Space")
            user.sees("#last-flags", flag)
            user.sees("#last-flags", "Not used")
            page.keyboard.press("p")
            expect(page.locator("#replay video").first).to_have_js_property("videoWidth", 96)
            if fault == "stalled":
                user.look("record", "#prompt", "#last-flags", "#replay")
            user.camera(f"camera.{fault} = false")
            expect(alerts).to_be_empty()
        assert read_corpus(tmp_path) == [good]

        user.take("clip")
        assert texts() == ["first"] and read_corpus(tmp_path) != [good]
        page.keyboard.press("u")
        user.sees("#last-flags", "Undone")
        assert read_corpus(tmp_path) == [good]
        page.keyboard.press("ArrowRight")
        expect(page.locator("#prompt")).to_have_text(SCRIPT)
        user.take("clip")

        user.go_to("takes")
        user.use(user.named(f"Remove: {SCRIPT}"))
        user.sees("#takes-count", "1 take")
        assert texts() == ["first"]
        user.use("#takes-undo", "u")
        user.sees("#takes-count", "2 takes")
        page.locator("#takes-filter").select_option("removed")
        user.sees("#take-list", "The camera stalled")
        user.use(user.named("Replay: first").first)
        user.look("takes", "#takes-replay")

        user.go_to("record")
        user.use("#record-toggle", "Space")
        user.server.send_signal(signal.SIGSTOP)
        user.sees("#alerts", "cannot keep up")
        user.server.kill()
        user.sees("#prompt", "The studio has stopped")
        assert page.title() != "run"
    assert texts() == ["first", SCRIPT]


def test_a_wide_camera_is_recorded_whole_with_its_sound(browser, tmp_path):
    with opened(browser, tmp_path, own_camera=True) as user:
        page = user.page
        user.add_speaker("anna")
        user.find_cameras()
        user.sees("#mouth-status", "Mouth found")
        user.sees("#monitor-lips", "1280 × 720")
        user.use("#prompts-built-in")
        user.sees("#prompt-count", "sentences are ready")
        user.look("setup-face", "#monitor-lips")
        user.go_to("voice")
        user.look("voice")
        user.use("#voice-record")
        user.use("#record-toggle", "Space")
        page.wait_for_timeout(2500)
        page.keyboard.press("Space")
        expect(page.locator("#last-take")).to_be_visible()
    [take] = tmp_path.glob("takes/*")
    frames = frames_of(
        replace(read_corpus(next(tmp_path.rglob("re*.tsv")))[0], streams={"lips": take / "lips.mp4"})
    )
    assert frames.shape[1:] == (720, 1280) and frames[:, :, [0, 150, -150, -1]].min() > 245
    samples, rate = soundfile.read(take / "audio.wav")
    assert len(samples) > rate and np.abs(samples).max() > 0.1
