import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from decoct import Distiller, InputError

X, Y = make_blobs(300, n_features=6, centers=3, random_state=0)


def test_a_clone_has_the_same_options_and_no_result():
    fitted = Distiller("bdc", m=6, bandwidth=[0.5, 1.0], effort="low").fit(X)
    twin = clone(fitted).set_params(m=9)
    assert twin.get_params() == {"method": "bdc", "space": "input", "m": 9, "bandwidth": [0.5, 1.0], "effort": "low"}
    assert fitted.get_params()["m"] == 6
    assert not hasattr(twin, "result_")
    assert "m=9" in repr(twin)


def test_in_an_imbalanced_learn_pipeline_the_learner_sees_only_the_points():
    pipeline = make_pipeline(StandardScaler(), Distiller(ipc=2, effort="low"), KNeighborsClassifier(1))
    for _ in range(2):  # a fitted pipeline is validated again
        pipeline.fit(X[:200], Y[:200])
    assert pipeline[-1].n_samples_fit_ == 6
    assert pipeline.score(X[200:], Y[200:]) > 0.95


def test_a_grid_search_reaches_options_that_were_not_given():
    pipeline = make_pipeline(Distiller("bdc", effort="low"), KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"distiller__m": [3, 6]}, cv=2, error_score="raise").fit(X, Y)
    assert search.best_estimator_[-1].n_samples_fit_ == search.best_params_["distiller__m"]


def test_a_dataframe_comes_back_with_its_own_columns():
    frame, labels = pd.DataFrame(X).add_prefix("x"), pd.Series(np.array(["a", "b", "c"])[Y], name="kind")
    rows, kinds = Distiller(ipc=2, effort="low").fit_resample(frame, labels)
    assert list(rows.columns) == list(frame.columns)
    assert LogisticRegression().fit(rows, kinds).score(frame, labels) > 0.95


def test_in_the_latent_space_rows_go_there_and_back():
    distiller = Distiller(ipc=2, p=2, scale="common", effort="low", space="latent")
    with pytest.raises(NotFittedError):
        distiller.transform(X)
    points, labels = distiller.fit_resample(X, Y)
    latents = distiller.transform(X)
    assert (points.shape, latents.shape) == ((6, 2), (300, 2))
    assert KNeighborsClassifier(1).fit(points, labels).score(latents, Y) > 0.95
    # Three centres lie in a plane, so only the noise, of variance 1, is lost.
    assert np.square(distiller.inverse_transform(latents) - X).mean() < 1


@pytest.mark.parametrize(("given", "words"), [({"icp": 2}, "Did you mean 'ipc'"), ({"space": "raw"}, "space='raw'")])
def test_a_bad_option_is_refused_when_fitting(given, words):
    distiller = Distiller(**given)
    with pytest.raises(InputError, match=words):
        distiller.fit(X, Y)
