"""k-means, and random rows."""

import numpy as np
from projection import decoded, project, real
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier


def weighted_kmeans(x, m, p):
    pca, latents = project(x, p)
    found = KMeans(m, n_init=1, random_state=0).fit(latents)
    return decoded(pca, found.cluster_centers_, weights=np.bincount(found.labels_, minlength=m).astype(np.float32))


def class_centres(latents, y, ipc):
    classes = np.unique(y)
    found = [KMeans(ipc, n_init=1, random_state=0).fit(latents[y == each]).cluster_centers_ for each in classes]
    return np.concatenate(found), classes.repeat(ipc)


def class_kmeans(x, y, ipc, p):
    """It predicts by the nearest centre."""
    pca, latents = project(x, p)
    points, labels = class_centres(latents, y, ipc)
    nearest = KNeighborsClassifier(1).fit(points, labels)
    return decoded(pca, points, labels=labels, predict=lambda rows: nearest.predict(pca.transform(rows)))


def random_rows(x, m):
    return real(np.random.default_rng(0).choice(x, m, replace=False))


def random_class_rows(x, y, ipc):
    rng = np.random.default_rng(0)
    chosen = np.concatenate([rng.choice(np.flatnonzero(y == each), ipc, replace=False) for each in np.unique(y)])
    return real(x[chosen], y[chosen])
