import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from decoct import Limits, Options
from decoct.job.sampling import point_counts, sample_rows, share_out


@settings(deadline=None, derandomize=True)
@given(sizes=st.lists(st.integers(1, 10_000), min_size=1, max_size=30), share=st.floats(0, 1), floor=st.integers(1, 9))
def test_shares_add_up_exactly_within_their_bounds(sizes, share, floor):
    sizes = np.array(sizes)
    floors = np.minimum(sizes, floor)
    total = int(floors.sum() + share * (sizes - floors).sum())
    shares = share_out(total, sizes, floors)
    assert shares.sum() == total
    assert ((floors <= shares) & (shares <= sizes)).all()


def test_points_follow_class_frequency_with_a_floor():
    def counts(sizes, **options):
        return point_counts(np.array(sizes), True, Options(**options), Limits()).tolist()

    assert counts([7500, 2500], method="ld", m=100) == [75, 25]
    assert counts([9990, 10], method="ld", m=100) == [90, 10]
    assert counts([9990, 10], method="bdc", m=100) == [98, 2]
    assert counts([500, 3], method="ld", ipc=10) == [10, 3]


def test_a_sample_keeps_a_rare_class_whole():
    rng, classes = np.random.default_rng(0), np.repeat([0, 1], [100_000, 30])
    kept = sample_rows(rng.permutation(len(classes)), classes, np.array([20, 5]), 1000, rng)
    assert np.bincount(classes[kept]).tolist() == [970, 30]
    assert len(set(kept)) == 1000
