"""How long work tells the terminal where it is."""

from __future__ import annotations


class Progress:
    """Shows nothing. The command line has a subclass that draws a bar."""

    def step(self, label: str, total: int | None = None) -> None:
        pass

    def advance(self, amount: int = 1) -> None:
        pass

    def transfer(self, text: str) -> None:
        """Takes what git prints while it sends or receives."""

    def close(self) -> None:
        pass
