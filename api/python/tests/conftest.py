from pathlib import Path

import pytest


class Foreign:
    """An array of a framework that we know only through DLPack."""

    def __init__(self, array) -> None:
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.fixture
def foreign() -> type[Foreign]:
    return Foreign


@pytest.fixture
def root() -> Path:
    return Path(__file__).parents[3]
