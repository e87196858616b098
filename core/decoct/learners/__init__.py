"""The learners that users train on a set, a file for each. scikit-learn is slow to load, so is imported late."""

from decoct.learners.forest import forest_model, random_tree
from decoct.learners.gaussian_process import soft_label_process
from decoct.learners.linear import linear_fit, linear_model
from decoct.learners.neighbours import five_neighbours, nearest_neighbour, neighbours_model
from decoct.learners.stand_in import Estimator, StandIn
from decoct.learners.svm import gaussian_fit, svm_model

ESTIMATORS: dict[str, Estimator]
ESTIMATORS = {"linear": linear_model, "neighbours": neighbours_model, "forest": forest_model, "svm": svm_model}
# Points fitted for one learner fail for others, so LD serves all of these. benchmarks/ablation.py shows what each adds.
STAND_INS: list[StandIn] = [
    soft_label_process,
    linear_fit,
    gaussian_fit,
    nearest_neighbour,
    five_neighbours,
    random_tree,
]
