"""What each term of the fits by gradient adds, on the validation rows of data that they were tuned on.

Usage: python benchmarks/ablation.py FOLDER [SEEDS]
tuning_data.py says what FOLDER holds. Each term is left out in turn, and judged by the real learner that it is for.

For images such a fit is the whole method. For a table it gives at most one of several sets, and a choice among them
would hide what a term adds, so here tables get that fit alone. Their scores are not those of a real job.
"""

import multiprocessing
import sys
import warnings
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import decoct
from decoct.learners import STAND_INS
from decoct.methods.bdc.refine import TAUGHT
from decoct.methods.ld.exchange import ridge_learners
from tuning_data import data_sets

LEARNERS = {
    "linear": (linear_model.LogisticRegression(), linear_model.Ridge()),
    "SVM": (svm.SVC(), svm.SVR()),
    "1-NN": (neighbors.KNeighborsClassifier(1), neighbors.KNeighborsRegressor(1)),
    "5-NN": (neighbors.KNeighborsClassifier(), neighbors.KNeighborsRegressor()),
    "forest": (ensemble.RandomForestClassifier(random_state=0), ensemble.RandomForestRegressor(random_state=0)),
    "boosting": (
        ensemble.GradientBoostingClassifier(max_features=0.5, random_state=0),
        ensemble.GradientBoostingRegressor(random_state=0),
    ),
    "MLP": (neural_network.MLPClassifier(random_state=0), neural_network.MLPRegressor(random_state=0)),
}
JOBS = {"LD": {"method": "ld"}, "LD, real rows": {"method": "ld", "output": "rows"}, "BDC": {"method": "bdc"}}


def but(stand_ins, name):
    return [each for each in stand_ins if each.__name__ != name]


SERVED = {
    "soft_label_process": "predict",
    "linear_fit": "linear",
    "gaussian_fit": "SVM",
    "nearest_neighbour": "1-NN",
    "five_neighbours": "5-NN",
}
# The job and the term: the learner that it is for, and the name and value that leave it out.
FOR_CLASSES = {
    ("LD", "false_splits"): ("boosting", "ld.transfer.false_splits", lambda given, truth: truth.new_zeros(())),
    ("LD", "more draws of rare classes"): ("all", "ld.episodes.RAREST", 0),
}
TERMS = {
    **{
        ("LD", each.__name__): (SERVED[each.__name__], "ld.transfer.STAND_INS", but(STAND_INS, each.__name__))
        for each in STAND_INS
    },
    **FOR_CLASSES,
    ("LD, real rows", "NTK ridge"): ("MLP", "ld.exchange.ridge_learners", lambda x: ridge_learners(x)[1:]),
    ("LD, real rows", "Gaussian ridge"): ("SVM", "ld.exchange.ridge_learners", lambda x: ridge_learners(x)[:1]),
    **{
        ("BDC", each.__name__): (SERVED[each.__name__], "bdc.refine.TAUGHT", but(TAUGHT, each.__name__))
        for each in TAUGHT
    },
}


@cache
def scores(folder, name, seed, job, term=None):
    """In points of balanced accuracy or R²."""
    load, size = data_sets(folder)[name]
    x, y = load()
    x, unseen, y, truth = train_test_split(x, y, test_size=min(4_000, len(y) // 3), random_state=seed)
    if regression := y.dtype.kind == "f":
        y, truth = ((each - y.mean()) / y.std() for each in (y, truth))
    with (
        patch("decoct.job.encode.RowMaker", return_value=None),
        patch(f"decoct.methods.{TERMS[job, term][1]}", TERMS[job, term][2]) if term else nullcontext(),
    ):
        result = decoct.distill(x, y, **JOBS[job], **size, seed=seed, holdout=0, evaluate=False)
    models = {name: pair[regression].fit(result.points, result.labels) for name, pair in LEARNERS.items()}
    answers = {name: each.predict(result.encode(unseen)) for name, each in models.items()}
    metric = r2_score if regression else balanced_accuracy_score
    return {name: 100 * metric(truth, each) for name, each in {**answers, "predict": result.predict(unseen)}.items()}


def gains(folder, name, seed):
    """Each term's gain for its own learner, and for the mean of all. It is NaN where the term takes no part."""
    found, regression = [], data_sets(folder)[name][0]()[1].dtype.kind == "f"
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for (job, term), (learner, *_) in TERMS.items():
            if regression and (job, term) in FOR_CLASSES:
                found.append([np.nan, np.nan])
                continue
            whole, without = scores(folder, name, seed, job), scores(folder, name, seed, job, term)
            mean = np.mean([whole[each] - without[each] for each in whole])
            found.append([mean if learner == "all" else whole[learner] - without[learner], mean])
    return found


if __name__ == "__main__":
    folder, seeds = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3
    names = list(data_sets(folder))
    with multiprocessing.Pool() as pool:
        runs = pool.starmap(gains, [(folder, name, seed) for name in names for seed in range(seeds)], 1)
    table = np.reshape(runs, (len(names), seeds, len(TERMS), 2)).mean(1)
    print("| Job | Term | Learner | Its mean gain | Data sets where it gains | and loses | All learners' mean gain |")
    print("|---" * 7 + "|")
    for ((job, term), (learner, *_)), (own, mean) in zip(TERMS.items(), table.transpose(1, 2, 0), strict=True):
        counts = sum(own > 0.1), sum(own < -0.1)
        cells = job, term, learner, f"{np.nanmean(own):+.1f}", *counts, f"{np.nanmean(mean):+.1f}"
        print("|", " | ".join(map(str, cells)), "|")
