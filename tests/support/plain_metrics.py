"""Metrics of one list, written plainly from their definitions."""

import numpy as np


def of_order(name, labels):
    """Return the metric of a list in this order. A label may be a chance, as the metrics are linear in it."""
    kind, _, k = name.partition("@")
    labels, n1 = np.asarray(labels, float), round(float(np.sum(labels)))
    k, n2, ranks = int(k or len(labels)), len(labels) - n1, np.arange(1, len(labels) + 1)
    if kind == "ndcg":
        gain = (1 / np.log2(1 + ranks))[:k]
        return (gain * labels[:k]).sum() / gain[:n1].sum()
    if kind == "mcc":
        right = labels[:n1].sum()
        wrong = n1 - right
        return (right * (n2 - wrong) - wrong * wrong) / np.sqrt(float(n1) * n1 * n2 * n2)
    if kind == "auc_precision":
        return (labels.cumsum() / ranks)[:n1].mean()
    return labels[:k].sum() / {"recall": n1, "precision": k}[kind]


def over_ties(name, scores, labels):
    """Return the metric's mean over the orders of the ties."""
    scores, labels = np.asarray(scores, float), np.asarray(labels, bool)
    kind, _, k = name.partition("@")
    if kind in ("auc", "hits", "mrr"):
        others, values = scores[~labels], []
        for score in scores[labels]:
            ranks = 1 + np.arange((others > score).sum(), (others >= score).sum() + 1)
            of_rank = 1 / ranks if kind == "mrr" else ranks <= int(k) if k else 1 - (ranks - 1) / len(others)
            values.append(np.mean(of_rank))
        return np.mean(values)
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    return of_order(name, np.repeat(np.bincount(tie, labels) / sizes, sizes))


def ogb_metric(name, positives, negatives):
    """OGB's formulas. `negatives` are shared, or have a row for each positive."""
    k = int(name.partition("@")[2] or 0)
    if k and negatives.ndim == 1:
        return 1.0 if len(negatives) < k else np.mean(positives > np.sort(negatives)[-k])
    optimistic = (negatives > positives[:, None]).sum(axis=1)
    pessimistic = (negatives >= positives[:, None]).sum(axis=1)
    rank = 0.5 * (optimistic + pessimistic) + 1
    return np.mean(rank <= k if k else 1 / rank)
