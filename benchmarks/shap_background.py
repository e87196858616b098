"""How near interventional SHAP values come to a large background's, from backgrounds of 100 rows.

Usage: python benchmarks/shap_background.py FOLDER
real_tables.py says what FOLDER holds, and learners.txt what to install.

LightGBM is trained on all training rows, with words as 0/1 columns. The error is |values - reference| / |reference|,
in the Frobenius norm over test rows and columns. The reference background is itself a random sample, so even a perfect
background is off by about sqrt(M / REFERENCE_ROWS) of random rows' error. No background sees the labels.
"""

import sys
from pathlib import Path

import numpy as np
import shap
from lightgbm import LGBMClassifier, LGBMRegressor

import decoct
from real_tables import TABLES, Table

NAMES = "Pollution", "Diamonds", "Bank"
M, REFERENCE_ROWS, TEST_ROWS, DRAWS = 100, 4_000, 100, 5


def explainer(model, background):
    masker = shap.maskers.Independent(background, max_samples=len(background))  # or else shap keeps 100 of the rows
    return shap.TreeExplainer(model, masker, feature_perturbation="interventional")


def weighted_values(model, centres, test):
    """TreeExplainer takes no weights. Its values are a mean over the background's rows, so this weights that mean."""
    one = explainer(model, centres.data[:1])
    found = []
    for row in centres.data:
        one.data = row[None]  # a new explainer would read the trees again
        found.append(one.shap_values(test, check_additivity=False))
    return np.average(found, axis=0, weights=centres.weights)


def errors(table: Table) -> list[float]:
    x, test = table.one_hot(table.train), table.one_hot(table.test[:TEST_ROWS])
    model = (LGBMRegressor if table.regression else LGBMClassifier)(verbose=-1).fit(x, table.train[table.label])
    random = np.random.default_rng(0)

    def values(background):
        return explainer(model, background).shap_values(test)

    def error(found):
        return np.linalg.norm(found - reference) / np.linalg.norm(reference)

    def distilled(output):
        unlabelled = table.train.drop(columns=table.label)
        return table.one_hot(decoct.distill(unlabelled, method="bdc", m=M, output=output, evaluate=False).decoded)

    reference, centres = values(random.choice(x, REFERENCE_ROWS, replace=False)), shap.kmeans(x, M)
    return [
        np.mean([error(values(random.choice(x, M, replace=False))) for _ in range(DRAWS)]),
        error(values(centres.data)),
        error(weighted_values(model, centres, test)),
        error(values(distilled("synthetic"))),
        error(values(distilled("rows"))),
    ]


if __name__ == "__main__":
    print("| Table | Random rows | shap.kmeans | The same, weighted | BDC | BDC, real rows |\n" + "|---" * 6 + "|")
    for name in NAMES:
        cells = (f"{each:.1%}" for each in errors(TABLES[name](Path(sys.argv[1]))))
        print("|", " | ".join([name, *cells]), "|", flush=True)
