"""The BDC paper's headline: ten shaped clusters in 500 dimensions, compressed to 300 x 2, then clustered.

Usage: python examples/clusters.py [PICTURE.png]    (needs matplotlib)
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import decoct


def shaped_clusters(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """n points in the plane in ten clusters, and 2% more as noise, which is labelled -1."""
    cluster, along = np.arange(n) % 10, rng.random(n)
    turn = np.exp(2j * np.pi * along)
    outlines = [
        turn,  # a ring
        np.exp(1j * np.pi * along) - 0.5j,  # an arc
        np.sqrt(rng.random(n)) * turn * 0.7,  # a disc
        (2 * along - 1) + 0.35j * np.sin(2 * np.pi * along),  # a wave
        (2 * along - 1) * np.where(rng.random(n) < 0.5, 0.8, 0.8j),  # a cross
    ]
    centres = np.r_[6.2 * np.exp(2j * np.pi * np.arange(8) / 8), -2.1, 2.1]
    plane = np.choose(cluster % 5, outlines) + centres[cluster]
    points = np.c_[plane.real, plane.imag] + 0.05 * rng.normal(size=(n, 2))
    return np.r_[points, rng.uniform(-8, 8, (n // 50, 2))], np.r_[cluster, np.full(n // 50, -1)]


def bend(plane: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same smooth map into 500 dimensions for every call, plus a little noise."""
    fixed = np.random.default_rng(0)
    waves = np.sin(plane @ fixed.normal(0, 0.15, (2, 500)) + fixed.uniform(0, 2 * np.pi, 500))
    return waves.astype(np.float32) + 0.01 * rng.standard_normal(waves.shape, np.float32)


def main(picture: str = "clusters.png") -> None:
    rng = np.random.default_rng(1)
    x = bend(shaped_clusters(100_000, rng)[0], rng)
    plane, truth = shaped_clusters(10_000, rng)

    began = time.perf_counter()
    result = decoct.distill(x, method="bdc", m=300, p=2, encoder="autoencoder")
    seconds = time.perf_counter() - began

    found = HDBSCAN(min_cluster_size=10, min_samples=3, copy=True).fit_predict(result.points)
    latents = result.encode(bend(plane, rng))
    assigned = KNeighborsClassifier(1).fit(result.points[found >= 0], found[found >= 0]).predict(latents)
    agreement = adjusted_rand_score(truth[truth >= 0], assigned[truth >= 0])
    print(f"{len(x):,} x 500 to 300 x 2 in {seconds:.1f} s. Adjusted Rand index on new points: {agreement:.3f}")

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 5.3), layout="constrained")
    left.scatter(*plane.T, s=1, color="0.6")
    right.scatter(*latents.T, s=1, color="0.8")
    right.scatter(*result.points.T, s=12, c=[f"C{each}" if each >= 0 else "black" for each in found])
    left.set(title="The hidden plane", xticks=[], yticks=[], aspect="equal")
    right.set(title="The 300 points, by HDBSCAN's cluster", xticks=[], yticks=[], aspect="equal")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
