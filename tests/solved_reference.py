"""Zhang's further indexes, SimRank and CCPA as plain dense formulas, sharing no code with gpulink."""

import networkx as nx
import numpy as np
from numpy.linalg import inv, matrix_power


def _over(top, bottom):
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


class Dense:
    """Each method gives the N x N matrix of scores; its diagonal means nothing."""

    def __init__(self, graph):
        self.graph = graph
        self.A = nx.to_numpy_array(graph, nodelist=range(len(graph)), weight=None)
        self.n, self.m = len(graph), graph.number_of_edges()
        self.k = self.A.sum(axis=1)
        self.I = np.eye(self.n)
        self.L = np.diag(self.k) - self.A
        self.P = _over(self.A, self.k[:, None])
        self.lam = np.linalg.eigvalsh(self.A)[-1]
        self.distance = nx.floyd_warshall_numpy(graph, nodelist=range(self.n), weight=None)
        self.joined = np.isfinite(self.distance)

    def lp3(self, epsilon=1e-4):
        return matrix_power(self.A, 2) + epsilon * matrix_power(self.A, 3)

    def katz(self, beta=None):
        return inv(self.I - (beta or min(0.01, 0.5 / self.lam)) * self.A)

    def _roles(self):
        triangles = np.diag(matrix_power(self.A, 3)) / 2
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

    def lrw(self, steps=3, restart=0, weight="degree"):
        pi = self.I
        for _ in range(steps):
            pi = (1 - restart) * pi @ self.P + restart * self.I
        flow = pi * (self.k[:, None] / (2 * self.m) if weight == "degree" else 1)
        return flow + flow.T

    def srw(self, steps=3, **rest):
        return sum(self.lrw(step, **rest) for step in range(1, steps + 1))

    def mfi(self):
        return inv(self.I + self.L)

    def tscn(self, epsilon=None):
        square = self.A @ self.A
        return np.linalg.solve(self.I - (epsilon or 0.5 / self.lam**2) * square, square)

    def simrank(self, decay=0.9):
        similar = self.I
        for _ in range(400):
            similar = decay * self.P @ similar @ self.P.T
            np.fill_diagonal(similar, 1)
        return similar

    def ccpa(self, alpha=0.8):
        return alpha * self.A @ self.A + (1 - alpha) * _over(self.n, self.distance)


FORMULAS = {
    "LP3": Dense.lp3,
    "Katz-full": Dense.katz,
    "Katz-full(beta=0.07)": lambda dense: dense.katz(0.07),
    "LNBCN": Dense.lnbcn,
    "LNBRA": Dense.lnbra,
    "LHN-II": Dense.lhn2,
    "LHN-II(phi=0.9)": lambda dense: dense.lhn2(0.9),
    "ACT": Dense.act,
    "CosPlus": Dense.cosplus,
    "RWR": Dense.rwr,
    "LRW": Dense.lrw,
    "LRW(steps=2,restart=0.3)": lambda dense: dense.lrw(2, 0.3),
    "LRW(steps=4,restart=0.15,weight=none)": lambda dense: dense.lrw(4, 0.15, "none"),
    "SRW": Dense.srw,
    "SRW(steps=1)": lambda dense: dense.srw(1),
    "SRW(steps=4,restart=0.15,weight=none)": lambda dense: dense.srw(4, restart=0.15, weight="none"),
    "MFI": Dense.mfi,
    "TSCN": Dense.tscn,
    "SimRank": Dense.simrank,
    "CCPA": Dense.ccpa,
}
