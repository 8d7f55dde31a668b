import numpy as np
import pytest

from faces import face, mismatch, settings, take
from silentspeech.corpus.recording import Recording
from silentspeech.features.frontend import Frontend
from silentspeech.features.light import even_light

LIGHTS = {
    "a third": 1 / 3,
    "flicker": 0.7 + 0.25 * np.sin(np.arange(40))[:, None, None],
    "from the side": np.linspace(0.3, 1, 128),
    "from side to side": 0.7 + 0.3 * np.sin(np.arange(40) / 9)[:, None, None] * np.linspace(-1, 1, 128),
}


def test_levels_worked_by_hand():
    crops = np.array([[[20, 80, 20]], [[5, 20, 5]], [[0, 0, 0]]], np.uint8)
    # With a tenth of the mean, ln(84 / 24) = 1.253; less the mean that is -0.418 and 0.835, times 80.
    assert even_light(crops).tolist() == [[[95, 195, 95]], [[95, 195, 95]], [[128, 128, 128]]]


@pytest.mark.parametrize("basis", ["dct", "eigen"])
@pytest.mark.parametrize("light", LIGHTS)
def test_light_hardly_changes_what_a_model_sees(tmp_path, light, basis):
    rows = take(tmp_path, "a", face()), take(tmp_path, "b", np.rint(face() * LIGHTS[light]).astype(np.uint8))
    errors = []
    for even in (True, False):
        frontend = Frontend.fit(rows[:1], settings(even_light=even, basis=basis, coefficients=10))
        errors.append(mismatch(*(frontend.frames(frontend.statics(row, {}).values) for row in rows[::-1])))
    assert errors[0] < 0.05 and errors[1] > 0.2


def test_the_networks_crops_are_evened_and_a_tongue_is_not(tmp_path):
    paths = [take(tmp_path, f"{n}", face(5) // n).streams["lips"] for n in (1, 3)]
    rows = [Recording("a", streams={"tongue": path, "lips": path}) for path in paths]
    frontend = Frontend.fit(rows[:1], settings(even_light=True))
    bright, dim = (frontend.read(row, {}, (24, 32)).crops for row in rows)
    assert np.abs(bright["lips"].astype(int) - dim["lips"]).mean() < 1.5
    assert bright["tongue"].mean() == pytest.approx(3 * dim["tongue"].mean(), rel=0.05)


@pytest.mark.parametrize("step", [0.0, 0.2])
def test_motion_is_a_stream_beside_the_coefficients_in_files_and_live(tmp_path, step):
    row = take(tmp_path, "a", face())
    plain, moving = (Frontend.fit([row], settings(motion=motion)) for motion in (False, True))
    read = moving.read(row, {}, (8, 8))
    assert moving.columns == {"lips": slice(0, 30), "lips_motion": slice(30, 54)} and set(read.crops) == {
        "lips"
    }
    np.testing.assert_array_equal(read.coefficients[:, :30], plain.statics(row, {}).values)
    down = read.coefficients[:, 30:].reshape(-1, 4, 3, 2)[:, :, 2, 1]
    opening = np.cos((np.arange(40) - 0.5) / 3)
    assert np.corrcoef(down[:, 2] - down[:, 1], opening)[0, 1] > 0.9

    live = moving.live({"lips": moving.locate("lips", face()).pose}, step)
    rows = [live.push("lips", n / 60, frame) for n, frame in enumerate(face())]
    assert live.count == sum(map(len, rows)) > 15
    np.testing.assert_allclose(np.vstack([*rows, live.flush()]), read.coefficients, atol=0.1)
