"""The metrics rank by rank, from their definitions. Ties are exact: scores are whole numbers or tuples."""

import itertools
from math import log


def expected_counts(scores, labels):
    """(TP, FP) at ranks 0 to n."""
    counts = [(0, 0)]
    ordered = sorted(zip(scores, labels, strict=True), reverse=True)
    for _, group in itertools.groupby(ordered, key=lambda item: item[0]):
        tie = [label for _, label in group]
        (tp, fp), size, positives = counts[-1], len(tie), sum(tie)
        counts += [
            (tp + positives * j / size, fp + (size - positives) * j / size) for j in range(1, size + 1)
        ]
    return counts


def magnified(tp, fp, n1, n2):
    x, t, c = log(1 + fp) / log(1 + n2), log(1 + tp) / log(1 + n1), log(1 + fp * n1 / n2) / log(1 + n1)
    if t < c:
        return x, x * t / c
    return x, 1 if c == 1 else x + (t - c) * (1 - x) / (1 - c)


def slow_metric(name, scores, labels):
    scores, labels = list(scores), [int(label) for label in labels]
    kind, _, k = name.partition("@")
    positives = [score for score, label in zip(scores, labels, strict=True) if label]
    negatives = [score for score, label in zip(scores, labels, strict=True) if not label]
    n1, n2, counts = len(positives), len(negatives), expected_counts(scores, labels)
    if kind == "precision":
        return counts[int(k or n1)][0] / int(k or n1)
    if kind == "average_precision":
        return sum((counts[r][0] - counts[r - 1][0]) * counts[r][0] / r for r in range(1, len(counts))) / n1
    if kind == "auc_mroc":
        curve = [magnified(tp, fp, n1, n2) for tp, fp in counts]
        return sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in itertools.pairwise(curve))
    total = 0
    for score in positives:
        above, level = sum(other > score for other in negatives), negatives.count(score)
        ranks = range(above + 1, above + level + 2)
        if kind == "auc":
            total += (n2 - above - level / 2) / n2
        else:
            total += sum(1 / rank if kind == "mrr" else rank <= int(k) for rank in ranks) / len(ranks)
    return total / n1
