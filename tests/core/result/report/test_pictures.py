"""The geometry behind the report's pictures, against cases worked out by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decoct.result.report.charts import BOTTOM, LEFT, RIGHT, TOP, line_chart
from decoct.result.report.distributions import MOST_COLUMNS, distributions
from decoct.result.report.exhibits import Exhibits
from decoct.result.report.scatter import HEIGHT, WIDTH, scatter


def dots(path):
    return np.array(re.findall(r"M(\d+) (\d+)", path), int)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(-(2.0**60), 2.0**60, width=32) | st.none(), max_size=300))
def test_any_curve_stays_inside_its_chart(values):
    chart = line_chart("loss", "step", {"distilled": list(enumerate(values, 1))})
    assert (chart is None) == all(value is None for value in values)
    for x, y in chart.lines[0].vertices if chart else ():
        assert LEFT <= x <= RIGHT and TOP <= y <= BOTTOM


def test_a_value_lies_level_with_its_tick():
    chart = line_chart("", "", {"distilled": [(4, 0.04), (1, 0.02), (2, 0.01)]}, log_x=True)
    across, up = ({text: place for place, text in ticks} for ticks in (chart.x_ticks, chart.y_ticks))
    assert chart.lines[0].vertices == [(across["1"], up["0.02"]), (across["2"], up["0.01"]), (across["4"], up["0.04"])]
    assert across["2"] == pytest.approx((across["1"] + across["4"]) / 2)
    assert up["0"] == BOTTOM


def test_the_scatter_finds_the_direction_that_parts_two_classes():
    labels = np.array(["a", "b"] * 200)
    latents = np.random.default_rng(0).standard_normal((400, 30), np.float32)
    latents[labels == "b", 17] += 30
    centres = np.stack([latents[labels == each].mean(0) for each in "ab"])
    a, b = scatter(Exhibits(centres, np.array(["a", "b"]), None), Exhibits(latents, labels, None), True).groups
    assert abs(dots(a.data)[:, 0].mean() - dots(b.data)[:, 0].mean()) > WIDTH / 2
    for group in (a, b):
        assert dots(group.points)[0] == pytest.approx(dots(group.data).mean(0), abs=2)


@pytest.mark.parametrize("p", [1, 2, 500])
@pytest.mark.parametrize("spread", [0, 1])
def test_the_scatter_stays_small_and_in_frame(p, spread):
    latents = spread * np.random.default_rng(0).standard_normal((7000, p), np.float32)
    labels = np.arange(7000) % 1000
    plot = scatter(Exhibits(latents[:5000], labels[:5000], None), Exhibits(latents[5000:], labels[5000:], None), True)
    places = dots("".join(group.data + group.points for group in plot.groups))
    assert len(plot.groups) == 11
    assert len(places) == 3000
    assert (places <= [WIDTH, HEIGHT]).all()


def test_columns_are_compared_by_their_shares():
    real = pd.DataFrame(
        {
            "count": np.repeat(np.arange(8), 10),
            "soil": ["clay"] * 60 + ["sand"] * 20,
            "day": pd.date_range("2024-01-01", periods=80),
            "name": [f"row {at}" for at in range(80)],
        }
    )
    decoded = real.iloc[[0, 1, 70, 79]]
    count, soil, day = distributions(real, decoded)
    assert (count.before, count.after, count.labels) == ([0.25] * 8, [1, 0, 0, 0, 0, 0, 0, 1], ["0", "7"])
    assert (soil.before, soil.after, soil.labels) == ([1, 0.333], [0.667, 0.667], ["clay", "sand"])
    assert day.labels == ["2024-01", "2024-03"]


def test_a_wide_array_shows_its_first_columns():
    rows = np.random.default_rng(0).standard_normal((50, 20_000))
    assert len(distributions(rows, rows[:5])) == MOST_COLUMNS
