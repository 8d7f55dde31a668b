import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorded import read_all, write_rows
from silentspeech.corpus.point_columns import holds_points
from silentspeech.corpus.streams import open_stream
from silentspeech.errors import InputError
from silentspeech.formats.parameters import read_parameters


@pytest.mark.parametrize(
    "rows",
    [
        ["time,x,y", "0.1,1.5,2", "0.12,-3,4"],
        ["time,x,y", "0.1,1.5,2", "0.12,−3,4"],
        ["t,x,y", "0.1,1.5,2", "0.12,-3,4"],
        ["Frame,x,y", "5,1.5,2", "6,-3,4"],
        ["Tongue points over time", "", "X;Y;Time (ms)", "1,5;2;100", "-3;4;120"],
        [",frame,time,x,y", "0,1,0.1,1.5,2", "1,2,0.12,-3,4"],
        ["Unnamed: 0,Frame No.,time,time_ms,x,y", "0,1,0.1,100,1.5,2", "1,2,0.12,120,-3,4"],
        ["time,x,y", "[µs],mm,mm", "100000,1.5,2", "120000,-3,4"],
        ["time,x,y,Confidence,Remarks,who,spare", "0.1,1.5,2,0.9,3,me", "0.12,-3,4,0.8,,me"],
        ["Date Time of recording|Time of sample in annot|Time of sample in recording|Prompt|X|Y"]
        + [f"29/11/2016 15:10:52|{cells}" for cells in ("0|0.1|3|1.5|2", "0.02|0.12|3|-3|4")],
    ],
)
def test_only_coordinates_are_read(tmp_path, rows):
    path = write_rows(tmp_path / "a.csv", *rows)
    stream = open_stream(path, rate=50)
    times, values = read_all(stream)
    assert (stream.names, stream.rate, values.tolist()) == (("x", "y"), 50, [[1.5, 2], [-3, 4]])
    assert times == pytest.approx([0.1, 0.12]) and holds_points(path)


def test_a_measure_is_a_coordinate_and_a_row_number_is_not(tmp_path):
    rows = [f"{n + 1},{n / 50},{n},{n},{n * 2},{n + 7}" for n in range(4)]
    path = write_rows(tmp_path / "a.csv", "X,time,x,y,lip aperture,count", *rows)
    assert open_stream(path).names == ("x", "y", "lip aperture")


def test_a_corpus_table_with_a_time_column_holds_no_points(tmp_path):
    assert not holds_points(
        write_rows(tmp_path / "a.csv", "id,lips,time,age", "a,a.mp4,1,50", "b,b.mp4,2,50")
    )


TRACKED = ["0,1,10,0.9,5,50,0.9", "1,99,99,0.1,7,70,0.9", "2,3,30,0.9,6,60,0.9"]
BRIDGED = [[1, 10, 5, 50], [2, 20, 7, 70], [3, 30, 6, 60]]


@pytest.mark.parametrize("french", [False, True])
@pytest.mark.parametrize(
    ("header", "first"),
    [
        (["scorer" + ",net" * 6, "bodyparts,tip,tip,tip,index,index,index"], "tip_x"),
        (["A title", "scorer,net", "bodyparts,tip,,,root"], "tip_x"),
        (["scorer" + ",net" * 6, "individuals,a,a,a,b,b,b", "bodyparts" + ",tip" * 6], "a_tip_x"),
    ],
)
def test_deeplabcut_tables(tmp_path, header, first, french):
    rows = [*header, "coords" + ",x,y,likelihood" * 2, *TRACKED]
    rows = [row.replace(",", ";").replace(".", ",") for row in rows] if french else rows
    stream = open_stream(write_rows(tmp_path / "a.csv", *rows), rate=80)
    times, values = read_all(stream)
    assert (stream.names[0], values.tolist(), stream.tracking_loss) == (first, BRIDGED, None)
    assert times == pytest.approx(np.arange(3) / 80)


@pytest.mark.parametrize(
    "header",
    [
        "tip_x,tip_y,tip_likelihood,root_x,root_y,root_likelihood",
        "tipX,tipY,tipConfidence,rootX,rootY,rootConfidence",
        "x1 (mm),y1 (mm),conf1,x11 (mm),y11 (mm),conf11",
        "x1,y1,c1,x2,y2,c2",
        "x,y,likelihood,x,y,likelihood",
    ],
)
def test_a_confidence_rates_its_own_point(tmp_path, header):
    assert read_all(write_rows(tmp_path / "a.csv", f"frame,{header}", *TRACKED))[1].tolist() == BRIDGED


def test_one_name_above_a_whole_spline_as_aaa_writes_it(tmp_path):
    header = 'Prompt|Time of sample in recording|X,Y values of spline "Tongue"'
    header += '|Confidence values of spline "Tongue"'
    rows = ["a|0|1|10|5|50|100|90", "a|0.01|99|99|7|70|12|90", "a|0.02|3|30|6|60|100|90"]
    stream = open_stream(write_rows(tmp_path / "a.txt", header, *rows))
    assert stream.names == ("x0 tongue", "y0 tongue", "x1 tongue", "y1 tongue")
    assert read_all(stream)[1].tolist() == BRIDGED


@given(st.lists(st.sampled_from([None, None, "NA", "NaN", "", "#N/A", "*"]), min_size=2, max_size=30))
def test_gaps_are_bridged_and_long_ones_reported(tmp_path_factory, marks):
    known = [at for at, mark in enumerate(marks) if mark is None]
    rows = [f"{at / 50},{at % 2},{3 * at if mark is None else mark}" for at, mark in enumerate(marks)]
    stream = open_stream(write_rows(tmp_path_factory.getbasetemp() / "gaps.csv", "time,x,y", *rows))
    if not known:
        assert stream.names == ("x",) and stream.tracking_loss.coordinate == "y"
        return
    assert read_all(stream)[1][:, 1] == pytest.approx(3 * np.arange(len(marks)).clip(known[0], known[-1]))
    longest = (np.diff([-1, *known, len(marks)]).max() - 1) / 50
    loss = stream.tracking_loss
    assert loss.seconds == pytest.approx(longest) if longest > 0.1 else loss is None


def test_check_and_features_name_a_long_gap(tmp_path, ssi):
    rows = [f"{n / 50},{np.sin(n)},{'NA' if 20 <= n < 45 else np.cos(n)}" for n in range(100)]
    write_rows(tmp_path / "a.csv", "time,x,y", *rows)
    table = write_rows(tmp_path / "recordings.tsv", "id|text|tongue", "a|oui|a.csv")
    for outcome in (ssi("check", table), ssi("features", table, tmp_path / "out")):
        assert outcome.status == 0
        assert "lost track of y: the longest gap is 0.50 s, from 0.40 s on" in outcome.out + outcome.err


def test_a_recording_that_is_mostly_doubtful_is_an_error(tmp_path, ssi):
    write_rows(tmp_path / "a.csv", "time,x,confidence", *(f"{n / 50},{n % 3},0.1" for n in range(50)))
    outcome = ssi("check", write_rows(tmp_path / "recordings.tsv", "id|text|tongue", "a|oui|a.csv"))
    assert outcome.status == 1 and "100% of its values are missing or doubtful" in outcome.out


@pytest.mark.parametrize(
    ("last", "cause"),
    [("0.2,1O", "x is '1O'"), ("0.2,inf", "x is 'inf'"), (",1", "time is ''"), ("0.1,2", "not after")],
)
def test_a_bad_point_is_named_by_its_row(tmp_path, last, cause):
    with pytest.raises(InputError, match=f"row 3.*{cause}"):
        open_stream(write_rows(tmp_path / "a.csv", "time,x", "0.1,1", last))


@pytest.mark.parametrize("step", [0.25, 0.8, 1, 1.6, 800, 16667])
def test_times_in_an_unknown_unit_are_refused(tmp_path, step):
    rows = [f"{n * step},1" for n in range(5)]
    with pytest.raises(InputError, match=r"unit.*time_ms"):
        open_stream(write_rows(tmp_path / "a.csv", "time,x", *rows))
    name, unit = ("time_ms", 1e3) if step < 2 else ("time_us", 1e6)
    assert open_stream(write_rows(tmp_path / "a.csv", f"{name},x", *rows)).rate == pytest.approx(
        unit / step, 1e-5
    )


@pytest.mark.parametrize(
    ("name", "frames", "values", "rate"),
    [("dlc_time.csv", 6, 2, 60), ("unnamed.csv", 6, 2, 100), ("gaps.csv", 60, 2, 60), ("aaa.txt", 6, 2, 100)],
)
def test_tables_of_other_tools(shared, ssi, name, frames, values, rate):
    found = json.loads(ssi("inspect", shared / "data/awkward" / name, "--json").out)
    assert (found["frames"], found["shape"], round(found["rate"])) == (frames, [values], rate)


def test_a_real_deeplabcut_table(shared, ssi, tmp_path):
    path = shared / "data/awkward/deeplabcut.csv"
    stored = np.loadtxt(path, delimiter=",", skiprows=3)[:, 1:].reshape(267, 14, 3)
    points, sure = read_all(path)[1].reshape(267, 14, 2), stored[..., 2] >= 0.6
    assert points[sure] == pytest.approx(stored[sure][:, :2])
    assert not sure[0, 0] and np.array_equal(points[0, 0], points[1, 0])
    assert json.loads(ssi("inspect", path, "--json").out)["shape"] == [28]

    table = write_rows(tmp_path / "recordings.tsv", "id|tongue", f"a|{path}")
    assert "tongue_rate" in ssi("features", table, tmp_path / "out").err
    write_rows(table, "id|tongue|tongue_rate", f"a|{path}|81,5")
    assert ssi("features", table, tmp_path / "out").status == 0
    features = read_parameters(tmp_path / "out/a.htk")
    assert len(features.values) / features.rate == pytest.approx(267 / 81.5, abs=0.03)
