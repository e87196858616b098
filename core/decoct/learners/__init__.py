"""The learners that users train on a set, a file for each. scikit-learn is slow to load, so is imported late."""

from decoct.learners.boosting import BOOSTING
from decoct.learners.forest import FOREST
from decoct.learners.gaussian_process import soft_label_process
from decoct.learners.linear import LINEAR, linear_fit
from decoct.learners.neighbours import NEAREST, five_neighbours, nearest_neighbour
from decoct.learners.network import NETWORK
from decoct.learners.stand_in import StandIn
from decoct.learners.svm import SVM, gaussian_fit

LEARNERS = {
    "boosting": BOOSTING,
    "linear": LINEAR,
    "forest": FOREST,
    "svm": SVM,
    "neighbours": NEAREST,
    "network": NETWORK,
}
# Points fitted for one learner fail for others, so LD serves all of these. benchmarks/ablation.py shows what each adds.
STAND_INS: list[StandIn] = [
    soft_label_process,
    linear_fit,
    gaussian_fit,
    nearest_neighbour,
    five_neighbours,
]
