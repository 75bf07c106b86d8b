"""What was dropped or passed over on the way in, and the one notice that says so."""

from __future__ import annotations

from dataclasses import dataclass

from gpulink.text import printable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Cleaning:
    self_loops: int = 0
    repeated: int = 0  # links listed again, either way round
    filtered: int = 0  # rows that where= left out
    direction_ignored: bool = False
    weights_ignored: bool = False
    unused_columns: tuple[str, ...] = ()  # of confidence or evidence
    notes: tuple[str, ...] = ()
    side_columns: tuple[str, ...] = ()  # the two columns, if their names made them the sides

    def sentences(self) -> list[str]:
        dropped = [
            counted(count, noun)
            for count, noun in ((self.self_loops, "self-loop"), (self.repeated, "repeated or reversed link"))
            if count
        ]
        said = [f"dropped {' and '.join(dropped)}"] if dropped else []
        if self.direction_ignored or self.weights_ignored:
            both = self.direction_ignored and self.weights_ignored
            what = "direction and weights are" if both else "direction is" if self.direction_ignored else ""
            said.append(f"{what or 'weights are'} not used")
        if self.unused_columns:
            said.append(
                f"every link counts alike, whatever its {', '.join(self.unused_columns)} "
                "(where= keeps only some rows)"
            )
        if self.side_columns:
            said.append(
                f"{' and '.join(self.side_columns)} share no node, so they are read as the two sides of a "
                "bipartite graph; to allow pairs within a side, read the table with bipartite=False "
                "(--bipartite no)"
            )
        return [printable(sentence) for sentence in (*said, *self.notes)]

    def __str__(self) -> str:
        return "; ".join(self.sentences())
