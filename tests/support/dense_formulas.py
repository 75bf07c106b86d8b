"""Zhang's 22 indexes, SimRank and CCPA as plain dense formulas, sharing no code with gpulink."""

from functools import cached_property

import numpy as np
from numpy.linalg import inv
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.sparse.linalg import eigsh


def _over(top, bottom):
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


class Dense:
    """Each method gives the N x N matrix of scores; its diagonal means nothing."""

    def __init__(self, adjacency):
        self.sparse = adjacency
        self.A = adjacency.toarray().astype(float)
        self.k = self.A.sum(axis=1)
        self.n, self.m = len(self.A), self.k.sum() / 2
        self.I = np.eye(self.n)
        self.L = np.diag(self.k) - self.A
        self.P = _over(self.A, self.k[:, None])
        self.lam = eigsh(adjacency.astype(float), 1, which="LA", v0=np.arange(1.0, self.n + 1))[0][0]
        label = connected_components(adjacency)[1]
        self.joined = label[:, None] == label

    @cached_property
    def distance(self):
        return shortest_path(self.sparse, unweighted=True)

    def cn(self):
        return self.A @ self.A.T

    def cn_over(self, of_degrees):
        return _over(self.cn(), of_degrees(self.k[:, None], self.k))

    def jaccard(self):
        common = self.cn()
        return _over(common, self.k[:, None] + self.k - common)

    def sum_over_common(self, divisor):
        return _over(self.A, divisor) @ self.A

    def lp3(self, epsilon=1e-4):
        square = self.cn()
        return square + epsilon * square @ self.A

    def katz(self, beta=None):
        return inv(self.I - (beta or min(0.01, 0.5 / self.lam)) * self.A)

    def _roles(self):
        triangles = (self.cn() * self.A).sum(axis=1) / 2
        odds = self.n * (self.n - 1) / (2 * self.m) - 1
        return np.log(odds or 1) + np.log((triangles + 1) / (self.k * (self.k - 1) / 2 - triangles + 1))

    def lnbcn(self):
        return self.A * self._roles() @ self.A

    def lnbra(self):
        return self.A * _over(self._roles(), self.k) @ self.A

    def lhn2(self, phi=0.1):
        return _over(2 * self.m * self.lam * inv(self.I - phi / self.lam * self.A), np.outer(self.k, self.k))

    def _pseudo_inverse(self):
        constant = self.joined / self.joined.sum(axis=1)
        return inv(self.L + constant) - constant

    def act(self):
        plus = self._pseudo_inverse()
        return _over(self.joined, np.add.outer(plus.diagonal(), plus.diagonal()) - 2 * plus)

    def cosplus(self):
        plus = self._pseudo_inverse()
        return _over(plus * self.joined, np.sqrt(np.outer(plus.diagonal(), plus.diagonal())))

    def rwr(self, restart=0.15):
        q = restart * inv(self.I - (1 - restart) * self.P)
        return q + q.T

    def _walk(self, steps, restart):
        pi = (1 - restart) * self.P + restart * self.I
        yield pi
        for _ in range(steps - 1):
            pi = (1 - restart) * pi @ self.P + restart * self.I
            yield pi

    def _both_ways(self, pi, weight):
        flow = pi * (self.k[:, None] / (2 * self.m) if weight == "degree" else 1)
        return flow + flow.T

    def lrw(self, steps=3, restart=0, weight="degree"):
        return self._both_ways([*self._walk(steps, restart)][-1], weight)

    def srw(self, steps=3, restart=0, weight="degree"):
        return self._both_ways(sum(self._walk(steps, restart)), weight)

    def mfi(self):
        return inv(self.I + self.L)

    def tscn(self, epsilon=None):
        square = self.cn()
        return np.linalg.solve(self.I - (epsilon or 0.5 / self.lam**2) * square, square)

    def simrank(self, decay=0.9):
        similar = self.I
        for _ in range(400):
            similar = decay * self.P @ similar @ self.P.T
            np.fill_diagonal(similar, 1)
        return similar

    def ccpa(self, alpha=0.8):
        return alpha * self.cn() + (1 - alpha) * _over(self.n, self.distance)


ZHANG = {
    "CN": Dense.cn,
    "Jaccard": Dense.jaccard,
    "RA": lambda dense: dense.sum_over_common(dense.k),
    "AA": lambda dense: dense.sum_over_common(np.log(np.maximum(dense.k, 1))),
    "Salton": lambda dense: dense.cn_over(lambda x, y: np.sqrt(x * y)),
    "SI": lambda dense: dense.cn_over(lambda x, y: (x + y) / 2),
    "HDI": lambda dense: dense.cn_over(np.maximum),
    "HPI": lambda dense: dense.cn_over(np.minimum),
    "LHN-I": lambda dense: dense.cn_over(np.multiply),
    "PA": lambda dense: np.outer(dense.k, dense.k),
    "LP3": Dense.lp3,
    "Katz-full": Dense.katz,
    "LNBCN": Dense.lnbcn,
    "LNBRA": Dense.lnbra,
    "LHN-II": Dense.lhn2,
    "ACT": Dense.act,
    "CosPlus": Dense.cosplus,
    "RWR": Dense.rwr,
    "LRW": Dense.lrw,
    "SRW": Dense.srw,
    "MFI": Dense.mfi,
    "TSCN": Dense.tscn,
}
