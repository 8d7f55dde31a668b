import pytest

from silentspeech.neural import training


@pytest.fixture(scope="package", autouse=True)
def short_chunks():
    """Small updates, so that a tiny corpus gives enough of them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_CHUNK_STEPS", 96)
        yield
