"""What the peers share: scikit-learn's PCA in front of them, and the kernel's width."""

import numpy as np
from found import Found
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA


def median_distance(rows):
    return float(np.median(pdist(rows[:1000])))


def project(x, p):
    pca = PCA(p, random_state=0)
    return pca, pca.fit_transform(x)


def decoded(pca, points, *, labels=None, weights=None, predict=None, extra_bytes=0):
    """One matrix serves to encode and to decode."""
    points = np.asarray(points, np.float32)
    kept = [each for each in (points, pca.components_, pca.mean_, labels, weights) if each is not None]
    size = sum(each.nbytes for each in kept) + extra_bytes
    rows = pca.inverse_transform(points)
    if labels is not None:  # valid pixels suit a learner, but raise the DMMD
        rows = rows.clip(0, 1)
    return Found(rows, size, labels, weights, points, pca.transform, predict)


def real(rows, labels=None):
    """Chosen rows, which can be kept at one byte a pixel."""
    return Found(rows, rows.size + (0 if labels is None else labels.nbytes), labels)
