from tests.engine.history.conftest import clock, drive, duo, solo

__all__ = ["clock", "drive", "duo", "solo"]
