"""What was dropped or ignored when a graph was read, and the notice that says so."""

from __future__ import annotations

from dataclasses import dataclass

from gpulink.text import counted, printable


@dataclass(frozen=True)
class Cleaning:
    self_loops: int = 0
    repeated: int = 0  # links listed again, either way round
    filtered: int = 0  # rows that where= left out
    direction_ignored: bool = False
    weights_ignored: bool = False
    unused_columns: tuple[str, ...] = ()  # columns of weights, signs, times or evidence that were not read
    notes: tuple[str, ...] = ()
    side_columns: tuple[str, ...] = ()  # the two columns, if their names made them the sides

    def sentences(self) -> list[str]:
        dropped = [
            counted(count, noun)
            for count, noun in ((self.self_loops, "self-loop"), (self.repeated, "repeated or reversed link"))
            if count
        ]
        sentences = [f"dropped {' and '.join(dropped)}"] if dropped else []
        if self.direction_ignored and self.weights_ignored:
            sentences.append("direction and weights are not used")
        elif self.direction_ignored:
            sentences.append("direction is not used")
        elif self.weights_ignored and not self.unused_columns:
            sentences.append("weights are not used")
        if self.unused_columns:
            sentences.append(
                f"every link counts alike, whatever its {', '.join(self.unused_columns)} "
                "(where= keeps only some rows)"
            )
        if self.side_columns:
            sentences.append(
                f"{' and '.join(self.side_columns)} share no node, so they are read as the two sides of a "
                "bipartite graph; to allow pairs within a side, read the table with bipartite=False "
                "(--bipartite no)"
            )
        return [printable(sentence) for sentence in (*sentences, *self.notes)]

    def __str__(self) -> str:
        return "; ".join(self.sentences())
