from silentspeech.evaluation.statistics import Score
from silentspeech.report.run_text import with_interval


def test_an_interval_of_no_width_is_not_shown_as_certainty():
    assert with_interval(Score(6, 3, 0, 0, 50.0, (50.0, 50.0), 0)) == "50.0"
    assert with_interval(Score(6, 3, 0, 0, 50.0, (25.0, 75.0), 0)) == "50.0 (25.0 to 75.0)"
