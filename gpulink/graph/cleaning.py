"""What was dropped or ignored when a graph was read, and the notice that says so."""

from __future__ import annotations

from dataclasses import dataclass

from gpulink.reading.headers import is_weight, keyword_for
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
    times_ignored: bool = False
    repeats_added_up: bool = False  # Whether the weights of the repeated links were kept.
    directed: bool = False  # Whether a reversed link was kept as an arc of its own.

    def sentences(self) -> list[str]:
        repeats = counted(self.repeated, "repeated arc" if self.directed else "repeated or reversed link")
        dropped = [counted(self.self_loops, "self-loop")] if self.self_loops else []
        if self.repeated and not self.repeats_added_up:
            dropped.append(repeats)
        sentences = [f"dropped {' and '.join(dropped)}"] if dropped else []
        if self.repeated and self.repeats_added_up:
            rule = "" if self.directed else ", but for a link listed once each way with one weight"
            sentences.append(f"merged {repeats}, whose weights add up{rule}")
        if unused := self._unused():
            sentences.append(f"not used: {', '.join(unused)}")
        if self.side_columns:
            sentences.append(
                f"{' and '.join(self.side_columns)} share no node, so they are read as the two sides of a "
                "bipartite graph; to allow pairs within a side, read the table with bipartite=False "
                "(--bipartite no)"
            )
        return [printable(sentence) for sentence in (*sentences, *self.notes)]

    def _unused(self) -> list[str]:
        """Name each thing that the input has and the graph lacks, with the keyword that would use it."""
        unused = ["direction (directed=True)"] if self.direction_ignored else []
        if self.weights_ignored and not any(map(is_weight, self.unused_columns)):
            unused.append("weights (weight=True)")
        if self.times_ignored:
            unused.append("times (time=True)")
        return unused + [f"{name} ({keyword_for(name)})" for name in self.unused_columns]

    def __str__(self) -> str:
        return "; ".join(self.sentences())
