from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import decoct
from decoct.data.opening import open_source
from decoct.job.splits import find_groups, split_rows

quick = partial(decoct.distill, method="ld", m=20, effort="low")
RNG = np.random.default_rng(0)


def groups_of(x, **options):
    return find_groups(open_source(x, None, decoct.Options(method="bdc", **options)))


def test_holdout_is_stratified_and_spares_tiny_classes():
    classes = np.repeat([0, 1, 2], [2000, 400, 12])
    split = split_rows(RNG.permutation(len(classes)), classes, None, np.array([5, 5, 5]), 0.1, RNG)
    assert np.bincount(classes[split.held_out], minlength=3).tolist() == [200, 40, 0]
    assert sorted([*split.training, *split.held_out]) == list(range(len(classes)))


@settings(deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), kinds=st.integers(1, 400), classes=st.integers(1, 6), share=st.floats(0, 0.5))
def test_no_group_is_cut_and_each_class_keeps_rows_for_its_points(seed, kinds, classes, share):
    rng = np.random.default_rng(seed)
    groups, strata, counts = rng.integers(kinds, size=600), np.arange(600) % classes, np.full(classes, 40)
    split = split_rows(rng.permutation(600), strata, groups, counts, share, rng)
    assert not set(groups[split.training]) & set(groups[split.held_out])
    assert (np.bincount(strata[split.training]) >= counts).all()
    assert len(split.training) + len(split.held_out) == 600


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, lambda x: x.reshape(-1, 4, 4)])
def test_equal_rows_are_found_in_every_kind_of_data(form):
    distinct, picks = RNG.random((300, 16)) * (RNG.random((300, 16)) < 0.7), RNG.integers(300, size=900)
    assert groups_of(form(distinct)) is None
    np.testing.assert_array_equal(*(pd.factorize(each)[0] for each in (groups_of(form(distinct[picks])), picks)))


def test_rows_that_differ_only_in_their_least_varied_column_are_not_equal():
    table = pd.DataFrame(RNG.random((200, 12)))
    assert groups_of(pd.concat([table.assign(last=each) for each in (0, 1)])) is None


def test_rows_that_are_equal_by_chance_are_split_freely():
    """New rows will equal these too, so holding out whole kinds would understate every score."""
    assert groups_of(pd.DataFrame(RNG.integers(4, size=(2000, 3)))) is None


def test_an_identifier_that_crosses_the_split_is_named_and_group_stops_the_leak():
    flips = pd.DataFrame(RNG.normal(size=(600, 4))).assign(y=RNG.integers(2, size=600))
    flips["patient_id"] = [f"P{at:05}" for at in range(600)]
    visits = pd.concat([flips.assign(visit=RNG.normal(size=600) / 100 + flips[0]) for _ in range(4)])
    leaky, sound = (quick(visits, label="y", group=each).diagnostics for each in (None, "patient_id"))
    assert leaky["scores"]["learners"]["forest"]["full"] > 0.9
    assert "share their 'patient_id' with training rows" in leaky["verdict"]
    assert leaky["standing"] != "good"
    assert sound["scores"]["learners"]["forest"]["full"] < 0.65
    assert sound["scores"]["crossing"] == []


@pytest.mark.parametrize(("rows", "tested"), [(60, 15), (800, 200), (8000, 1000)])
def test_small_data_gets_more_test_rows_or_no_verdict(rows, tested):
    x = RNG.normal(size=(rows, 3))
    figures = quick(x, x[:, 0] > 0).diagnostics
    assert figures["scores"]["test_rows"] == pytest.approx(tested, abs=2)
    assert ("cannot be trusted" in figures["verdict"]) == (tested < 30)
