import pytest

from silentspeech.simulate.corpus import simulate_words


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """Six words in three vocalized and three silent lists, as tongue and lip videos."""
    words, sizes = (
        ["avoir", "petit", "chasser", "vous", "elle", "comme"],
        dict.fromkeys(("tongue", "lips"), (32, 24)),
    )
    return simulate_words(tmp_path_factory.mktemp("drawn"), words, systems=["fixed"], sizes=sizes)
