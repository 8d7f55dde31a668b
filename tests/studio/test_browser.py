"""The real page in Chromium, against `ssi studio`, with a GRID clip as the camera."""

import io
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus, write_corpus

PATIENCE = 120_000
"""Milliseconds. Only a failing test waits this long."""
SCRIPT = "<script>document.title = 'run'</script>"
MOUTHED = "pgaq6n"
"""One of the training sentences: these tests are of the page, not of accuracy."""


@pytest.fixture(scope="module")
def grid(shared):
    return {row.id: row for row in read_corpus(shared / "data" / "grid-s1")}


@pytest.fixture(scope="module")
def browser(grid, tmp_path_factory):
    """Its camera shows one sentence and a rest, over and over."""
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no chromium on PATH")
    )
    frames = np.concatenate([block.frames for block in recording_stream(grid[MOUTHED], "lips").blocks()])
    rest = np.linspace(frames[-1], frames[0], 30)
    camera = tmp_path_factory.mktemp("camera") / "camera.y4m"
    with camera.open("wb") as file:
        file.write(b"YUV4MPEG2 W96 H64 F25:1 Ip A1:1 C420\n")
        for frame in (np.concatenate([frames, rest]) * 219 / 255 + 16.5).astype(np.uint8):
            file.write(b"FRAME\n" + frame.tobytes() + b"\x80" * (frame.size // 2))
    fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*fake, f"--use-file-for-fake-video-capture={camera}"]
        )


@contextmanager
def opened(browser, folder):
    """The page with its camera on, and the server's process."""
    command = [sys.executable, "-m", "silentspeech", "studio", folder, "--port", "0", "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        browser.new_context() as tabs,
    ):
        try:
            address, page, faults = server.stdout.readline().strip(), tabs.new_page(), []
            home = address.partition("?")[0]
            page.set_default_timeout(PATIENCE)
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on("request", lambda sent: home in sent.url or faults.append(sent.url))
            page.goto(address)
            page.get_by_role("button", name="Find cameras").press("Enter")
            expect(page.locator("#monitor-lips")).to_contain_text("96 × 64")
            yield page, server
            assert faults == []
        finally:
            server.kill()


def go_to(page, view):
    page.get_by_role("link", name=view).press("Enter")
    expect(page.get_by_role("heading", name=view, level=1)).to_be_focused()
    assert page.evaluate(Path(__file__).with_name("legibility.js").read_text()) == []


def await_frames(page, count):
    page.evaluate(
        """async (count) => {
          const { capture } = await import("/static/cameras.js");
          await new Promise((done) => capture.addEventListener("frame", () => --count || done()));
        }""",
        count,
    )


def begin_take(page, status="#record-status"):
    expect(page.locator(status.replace("status", "toggle"))).to_be_enabled()
    page.keyboard.press("Space")
    expect(page.locator(status)).to_contain_text("●")
    await_frames(page, 20)  # two takes must give more frames than there are eigenimages


def record_take(page):
    begin_take(page)
    page.keyboard.press("Space")
    expect(page.locator("#record-status")).to_have_text("Ready")


def test_from_a_small_corpus_to_a_spoken_sentence_by_keyboard(browser, grid, shared, tmp_path):
    known = [row for row in grid.values() if row.split == "train" and row.text.startswith("place")]
    held_out = {row.id: split for row, split in zip(known[-24:], ["dev", "dev", "test"] * 8, strict=True)}
    write_corpus(tmp_path / "recordings.tsv", [replace(r, split=held_out.get(r.id, "train")) for r in known])
    shutil.copy(shared / "data" / "grid-s1" / "lexicon.txt", tmp_path)
    (tmp_path / "words.txt").write_text("yes\nno\n")

    with opened(browser, tmp_path) as (page, _):
        for name, value in {"Left": "16", "Top": "8", "Width": "64", "Height": "48"}.items():
            page.locator("#monitor-lips").get_by_label(name).fill(value)
        with page.expect_response("**/api/settings?*"):
            page.keyboard.press("Tab")

        go_to(page, "Record")
        page.get_by_role("combobox", name="Prompts").select_option("words")
        for word in ("yes", "no"):
            expect(page.locator("#prompt")).to_have_text(word)
            record_take(page)
        assert [row.text for row in read_corpus(tmp_path)[len(known) :]] == ["yes", "no"]
        expect(page.locator("#last-flags .note").first).to_be_in_viewport()

        go_to(page, "Recalibrate")
        expect(page.locator("#monitor-lips .advice")).to_contain_text("Across")
        expect(page.locator("#monitor-lips .reference")).to_have_js_property("naturalWidth", 96)

        go_to(page, "Train")
        page.get_by_role("button", name="Train").press("Enter")
        expect(page.locator("#train-notes .good, #train-notes .bad")).to_be_visible()
        assert "Trained" in page.locator("#train-notes").text_content()

        expect(page.frame_locator("#report").get_by_role("heading", level=1)).to_be_visible()

        go_to(page, "Talk")
        with page.expect_response("**/api/settings?*"):
            page.get_by_label("Confirm before speaking").press("Space")
        expect(page.locator("#sentence.partial")).to_contain_text(grid[MOUTHED].text.split()[0])
        expect(page.locator("#correction")).to_have_value(grid[MOUTHED].text)
        with page.expect_response("**/api/speech?*") as speech:
            page.keyboard.press("Enter")
        assert speech.value.ok
        samples, rate = soundfile.read(io.BytesIO(page.request.fetch(speech.value.request).body()))
        assert len(samples) > rate and samples.std() > 0.02

        go_to(page, "Practise")
        begin_take(page, "#practise-status")
        await_frames(page, 90)  # the whole clip, wherever it began
        page.keyboard.press("Space")
        expect(page.locator("#rivals tbody tr")).to_have_count(2)
        expect(page.locator("#trend-text")).to_contain_text("of the last 1")


def test_finished_takes_outlast_a_lost_camera_a_slow_machine_and_a_killed_server(browser, grid, tmp_path):
    prompts = [SCRIPT, "skipped", "third", "fourth"]
    (tmp_path / "prompts.tsv").write_text(
        "id\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in enumerate(prompts))
    )
    write_corpus(tmp_path / "recordings.tsv", [grid[MOUTHED]])

    with opened(browser, tmp_path) as (page, server):
        box = page.locator("#monitor-lips canvas").bounding_box()
        page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 4)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        with page.expect_response("**/api/settings?*") as saved:
            page.mouse.up()
        assert saved.value.request.post_data_json == {"regions": {"lips": [24, 16, 24, 16]}}

        go_to(page, "Record")
        expect(page.locator("#prompt")).to_have_text(SCRIPT)
        record_take(page)
        page.keyboard.press("r")
        expect(page.locator("#record-status")).to_have_text("Already recorded")
        record_take(page)
        page.keyboard.press("p")
        expect(page.locator("#replay video")).to_have_js_property("videoWidth", 96)
        page.keyboard.press("ArrowRight")
        record_take(page)

        begin_take(page)
        page.evaluate(
            "import('/static/cameras.js').then((m) => m.tracks.lips.dispatchEvent(new Event('ended')))"
        )
        expect(page.get_by_role("alert")).to_contain_text("was lost")
        go_to(page, "Set up")
        page.get_by_role("button", name="Find cameras").press("Enter")
        expect(page.locator("#monitor-lips")).to_be_visible()
        go_to(page, "Record")
        expect(page.locator("#prompt")).to_have_text("skipped")

        begin_take(page)
        server.send_signal(signal.SIGSTOP)
        expect(page.get_by_role("alert")).to_contain_text("cannot keep up")
        server.kill()
        expect(page.locator("#prompt")).to_contain_text("The studio has stopped")
        assert page.title() != "run"

    takes = read_corpus(tmp_path)[1:]
    assert [row.text for row in takes] == [SCRIPT, "third"]
    assert all(sum(len(times) for times, _ in recording_stream(row, "lips").blocks()) >= 5 for row in takes)
