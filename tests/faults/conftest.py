import pytest


@pytest.fixture
def tmp_path(memory_folder):
    """A sweep runs a command hundreds of times, and would spend most of that on flushes."""
    return memory_folder
