import silentspeech


def test_the_version_is_printed(ssi):
    done = ssi("--version")
    assert (done.status, done.out) == (0, f"silent-speech {silentspeech.__version__}\n")


def test_the_help_starts_with_the_demo_and_cuts_no_summary_short(ssi, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    head, _, listed = ssi("--help").out.partition("Commands:\n")
    assert "Recognise speech" in head
    assert listed.split()[0] == "demo" and "..." not in listed
