"""Learners trained on BDC's labelled points, against random rows and k-means centres of the same size.

Usage: python benchmarks/labelled.py FOLDER
FOLDER holds housing.csv (California housing), letter-recognition.data and winequality-white.csv (both UCI).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

import decoct

SEEDS = 3


def data_sets(folder: Path):
    """Each as (name, x, y, m). A y of floats is a regression."""
    housing = pd.read_csv(folder / "housing.csv").dropna().select_dtypes("number")
    yield "California housing (R²)", housing.iloc[:, :-1], housing.iloc[:, -1].astype(float), 200
    wine = pd.read_csv(folder / "winequality-white.csv", sep=";")
    yield "Wine quality (R²)", wine.drop(columns="quality"), wine["quality"].astype(float), 100
    letters = pd.read_csv(folder / "letter-recognition.data", header=None)
    yield "Letters (accuracy)", letters.iloc[:, 1:], letters[0], 520
    yield "Digits (accuracy)", *load_digits(return_X_y=True), 50


def centres(x, y, m, seed):
    """k-means within each class, or on the rows with their responses."""
    if y.dtype.kind == "f":
        joint = KMeans(m, random_state=seed).fit(np.c_[x, y]).cluster_centers_
        return joint[:, :-1], joint[:, -1]
    classes = np.unique(y)
    found = [KMeans(m // len(classes), random_state=seed).fit(x[y == each]).cluster_centers_ for each in classes]
    return np.concatenate(found), np.repeat(classes, m // len(classes))


def scores(x, y, test, truth):
    learners = [Ridge(), SVR(), KNeighborsRegressor()]
    if y.dtype.kind != "f":
        learners = [LogisticRegression(max_iter=1000), SVC(), KNeighborsClassifier()]
    return [100 * each.fit(x, y).score(test, truth) for each in learners]


def compare(x, y, m, seed):
    """Scores (3 sets, 3 learners). Every set is given in the same standardised columns."""
    x, test, y, truth = train_test_split(np.asarray(x, float), np.asarray(y), test_size=0.2, random_state=seed)
    regression = y.dtype.kind == "f"
    if regression:
        y, truth = ((each - y.mean()) / y.std() for each in (y, truth))
    result = decoct.distill(x, y, method="bdc", m=m, seed=seed, evaluate=False)
    x, test = result.encode(x), result.encode(test)
    sets = (result.points, result.labels), (x[:m], y[:m]), centres(x, y, m, seed)
    return [scores(*each, test, truth) for each in sets]


if __name__ == "__main__":
    print("| Data | m | BDC | Random rows | k-means |\n|---|---|---|---|---|")
    for name, x, y, m in data_sets(Path(sys.argv[1])):
        means = np.mean([compare(x, y, m, seed) for seed in range(SEEDS)], axis=0)
        cells = [f"{each.mean():.1f} ({' / '.join(f'{value:.1f}' for value in each)})" for each in means]
        print(f"| {name} | {m} | {' | '.join(cells)} |", flush=True)
