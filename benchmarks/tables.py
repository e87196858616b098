"""Tree learners trained on small sets made from real tables, and scored on the tables' unseen rows.

Usage: python benchmarks/tables.py FOLDER [--tables REGEX] [--sizes M ...]
real_tables.py says what FOLDER holds, and learners.txt what to install.

The learners have their default settings, but for ExtraTrees' 50 trees. Nothing was tuned on ExtraTrees. It gets words
as 0/1 columns, and the other two get them as categories. Scores are in points: 100 times R², AUC for two classes,
accuracy for more, or log loss.

A set's gain is its score less that of random rows. For log loss the sign is turned. The gap is the gain of all rows.
One table's gain over its gap is unstable where the gap is small, so the summary divides the sum of the tables' gains by
the sum of their gaps. That weights each table by its gap. Since one wide gap can decide it, the median of the tables'
own shares is given too, over those with a gap of a point or more. The worst loss is the lowest gain on any one table.
"""

import argparse
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import log_loss, pairwise_distances_argmin, r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import decoct
from real_tables import HELD_OUT, TABLES, TUNING, Table

DRAWS = 3
CLUSTERED_ROWS = 30_000  # keeps 4,000 centres to a few seconds
SMALLEST_GAP = 1.0  # in points; a share of less is mostly noise
RANDOM, ALL, LOG_LOSS, SECONDS = "Random rows", "All rows", "LightGBM, log loss", "Seconds"
JOBS = {"BDC": {"method": "bdc"}, "LD": {"method": "ld"}, "LD for boosting": {"method": "ld", "learner": "boosting"}}
# The classifier, the regressor, their settings, and how they take the rows.
LEARNERS = {
    "LightGBM": (LGBMClassifier, LGBMRegressor, {"verbose": -1}, Table.features),
    "XGBoost": (XGBClassifier, XGBRegressor, {"enable_categorical": True}, Table.features),
    "ExtraTrees": (ExtraTreesClassifier, ExtraTreesRegressor, {"n_estimators": 50}, Table.one_hot),
}


def metric(table: Table) -> str:
    return "R²" if table.regression else "AUC" if table.train[table.label].nunique() == 2 else "accuracy"


def scores(table: Table, rows: pd.DataFrame) -> pd.Series:
    """Each learner's score on the test rows, after training on `rows`."""
    y, truth, found = rows[table.label], table.test[table.label], {}
    for name, (classifier, regressor, settings, columns) in LEARNERS.items():
        model = (regressor if table.regression else classifier)(**settings, n_jobs=1, random_state=0)
        x, test = columns(table, rows), columns(table, table.test)
        if table.regression:
            found[name] = r2_score(truth, model.fit(x, y).predict(test))
            continue
        # A small set may lack a class, and XGBoost wants the others numbered without a gap.
        present, numbers = np.unique(y, return_inverse=True)
        chances = pd.DataFrame(model.fit(x, numbers).predict_proba(test), columns=present)
        chances = chances.reindex(columns=np.unique(table.train[table.label]), fill_value=0.0)
        if metric(table) == "AUC":
            found[name] = roc_auc_score(truth, chances.iloc[:, 1])
        else:
            found[name] = (chances.idxmax(axis=1) == truth).mean()
        if name == "LightGBM":
            found[LOG_LOSS] = log_loss(truth, chances, labels=chances.columns)
    return 100 * pd.Series(found)


def near_centres(table: Table, m: int) -> pd.DataFrame:
    """The rows nearest to k-means centres: of each class, in its share of m, or of the rows with their responses."""
    rows = table.train[: max(CLUSTERED_ROWS, m)]  # the split has shuffled them
    x, y = table.one_hot(rows), rows[table.label].to_numpy()
    if table.regression:
        x, y = np.c_[x, y.astype(x.dtype)], np.zeros(len(y))
    x = np.nan_to_num(StandardScaler().fit_transform(x))
    classes, counts = np.unique(y, return_counts=True)
    sizes = np.diff(np.round(m * counts.cumsum() / len(y)).astype(int), prepend=0)
    chosen = []
    for each, size in zip(classes[sizes > 0], sizes[sizes > 0], strict=True):
        members = np.flatnonzero(y == each)
        centres = KMeans(size, init="random", n_init=1, max_iter=20, random_state=0).fit(x[members]).cluster_centers_
        chosen.extend(members[pairwise_distances_argmin(centres, x[members])])
    return rows.iloc[chosen]


def distilled(table: Table, m: int, job: dict) -> pd.Series:
    start = time.perf_counter()
    rows = decoct.distill(table.train, label=table.label, m=m, evaluate=False, **job).decoded
    seconds = time.perf_counter() - start
    return pd.concat([scores(table, rows), pd.Series({SECONDS: seconds})])


def markdown(title: str, cells: pd.DataFrame) -> str:
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def compare(folder: Path, sizes: list[int], name: str) -> pd.DataFrame:
    """Prints each size's scores as they come. Returns a row per table, m and learner, and a column per set."""
    table, found = TABLES[name](folder), {}
    whole = scores(table, table.train)
    for m in sizes:
        draws = [scores(table, table.train.sample(m, random_state=seed)) for seed in range(DRAWS)]
        sets = {RANDOM: sum(draws) / DRAWS, "k-means rows": scores(table, near_centres(table, m))}
        sets |= {title: distilled(table, m, job) for title, job in JOBS.items()} | {ALL: whole}
        cells = pd.concat(sets, axis=1)
        found[name, m] = cells.drop(SECONDS)
        shown = cells.map("{:.1f}".format, na_action="ignore").fillna("").reset_index(names="")
        print(markdown(f"{name}, {m:,} of {len(table.train):,} rows ({metric(table)})", shown), flush=True)
    return pd.concat(found, names=["Table", "m", "Learner"])


def summaries(half: str, results: pd.DataFrame):
    gains = results.drop(columns=RANDOM).sub(results[RANDOM], axis=0)
    gains.loc[gains.index.get_level_values("Learner") == LOG_LOSS] *= -1
    shares, losses = [], []
    for learner, m in sorted(gains.index.droplevel("Table").swaplevel().unique()):
        gain = gains.xs((learner, m), level=("Learner", "m"))
        gap, row = gain.pop(ALL), {"Learner": learner, "m": f"{m:,}"}
        wide = gap >= SMALLEST_GAP
        pooled = gain.sum() / (gap.sum() if gap.sum() >= SMALLEST_GAP else np.nan)
        median = gain[wide].div(gap[wide], axis=0).median()
        cells = {name: f"{pooled[name]:.0%} ({median[name]:.0%})".replace("nan%", "no gap") for name in gain}
        shares.append(row | {"Mean gap": f"{gap.mean():.1f}"} | cells)
        worst = {
            name: f"{-each.min():.1f} ({each.idxmin()})" if each.min() < 0 else "none" for name, each in gain.items()
        }
        losses.append(row | worst)
    yield markdown(f"{half}: share of the gap closed, pooled (and median)", pd.DataFrame(shares))
    yield markdown(f"{half}: worst loss to random rows, in points", pd.DataFrame(losses))


def warm_up():
    """Keeps imports out of the first job's seconds."""
    x = np.random.default_rng(0).normal(size=(200, 3))
    decoct.distill(x, x[:, 0] > 0, method="ld", m=10, effort="low", evaluate=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default="", metavar="REGEX", help=f"picks among {', '.join(TABLES)}")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000, 4_000], metavar="M")
    given = parser.parse_args()
    names = [name for name in TABLES if re.search(given.tables, name, re.IGNORECASE)]
    if not names:
        parser.error(f"--tables {given.tables!r} matches none of {', '.join(TABLES)}")
    # Spawned processes read these as they load their libraries.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), warm_up) as pool:
        results = pd.concat(pool.map(partial(compare, given.folder, given.sizes), names))
    for half, members in {"Tuning tables": TUNING, "Held-out tables": HELD_OUT}.items():
        if len(part := results[results.index.isin(list(members), level="Table")]):
            print(*summaries(half, part), sep="\n")


if __name__ == "__main__":
    main()
