"""Generated tables whose rules are known."""

import numpy as np
import pandas as pd

from decoct.data.fitting import fit_coder, fit_preparation
from decoct.data.opening import open_source
from decoct.options import Options


def coder_of(frame):
    options, everything = Options(method="bdc"), np.arange(len(frame))
    source = open_source(frame, None, options, None)
    return fit_coder(fit_preparation(source, everything, options, np.random.default_rng(0)), frame)


def rides(n=3000, seed=0):
    """A table with a rule of every kind, a spike, and rush hours."""
    rng = np.random.default_rng(seed)
    hour = np.where(rng.random(n) < 0.6, rng.choice([8, 18], n), rng.integers(24, size=n))
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(24 * rng.integers(200, size=n) + hour, "h")
    start += pd.to_timedelta(rng.integers(3600, size=n), "s")
    zone, age, paid = rng.integers(150, size=n), rng.uniform(18, 80, n).round(2), rng.choice(["cash", "card", "app"], n)
    fare, tip = rng.uniform(5, 40, n).round(2), rng.uniform(0, 15, n).round(2)
    toll = np.where(rng.random(n) < 0.89, 0, rng.uniform(2, 20, n).round(2))
    return pd.DataFrame(
        {
            "ride_id": [f"R{each:x}" for each in rng.choice(10**9, n, replace=False)],
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(60, 3000, size=n), "s"),
            "hour": hour,
            "zone": [f"z{each}" for each in zone],
            "zone_name": [f"place{each * 7 % 150}" for each in zone],
            "age": age,
            "bracket": np.array(["young", "middle", "old"])[np.digitize(age, [30, 60])],
            "paid": paid,
            "receipt": np.where(paid == "cash", rng.choice(["paper", "no"], n), rng.choice(["paper", "no", "mail"], n)),
            "fare": fare,
            "tip": tip,
            "toll": toll,
            "total": (fare + tip + toll).round(2),
            "happy": np.where(tip / 3 - fare / 10 + (age - 50) / 15 + rng.logistic(size=n) > 0, "yes", "no"),
        }
    )
