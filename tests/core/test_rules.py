"""Which rules are found in a table, and which are not."""

import numpy as np
import pandas as pd
import pytest

from decoct.rules import find_rules, tied_groups
from frames import coder_of, rides

N = 3000


def rules_of(frame):
    coder = coder_of(frame)
    return coder, {each.words: each for each in find_rules(coder.read(frame), coder.headings)}


@pytest.fixture(scope="module")
def found():
    return rules_of(rides())


@pytest.mark.parametrize(
    ("wordings", "moved", "holds"),
    [
        (["'start' is never after 'end'"], "end", lambda rows: rows.start <= rows.end),
        (
            ["'total' is the sum of 'fare', 'tip', 'toll'"],
            "tip",
            lambda rows: np.isclose(rows.total, rows.fare + rows.tip + rows.toll),
        ),
        (
            ["'zone' determines 'zone_name'", "'zone_name' determines 'zone'"],
            "zone",
            lambda rows: rows.zone.str[1:].astype(int) * 7 % 150 == rows.zone_name.str[5:].astype(int),
        ),
        (
            ["'age' determines 'bracket'"],
            "age",
            lambda rows: rows.bracket == np.array(["young", "middle", "old"])[np.digitize(rows.age, [30, 60])],
        ),
        (
            ["'hour' determines 'hour of start'", "'hour of start' determines 'hour'"],
            "hour",
            lambda rows: rows.hour == rows.start.dt.hour,
        ),
        (
            ["'paid' and 'receipt' never take certain values together"],
            "paid",
            lambda rows: (rows.paid != "cash") | (rows.receipt != "mail"),
        ),
    ],
    ids=["order", "sum", "code and name", "bracket", "hour", "combination"],
)
def test_a_rule_is_found_and_tells_the_rows_that_break_it(found, wordings, moved, holds):
    coder, rules = found
    (rule,) = (rules[each] for each in wordings if each in rules)
    rows = rides()
    rows.loc[:1500, moved] = np.roll(rows.loc[:1500, moved], 1)
    assert not holds(rows).all()
    np.testing.assert_array_equal(rule.kept(coder.read(rows)), holds(rows))


def test_only_columns_that_leave_each_other_no_room_are_tied(found):
    coder, rules = found
    names = [each.name for each in coder.headings]
    group = dict(zip(names, tied_groups([*rules.values()], coder.headings), strict=True))
    assert group["fare"] == group["tip"] == group["toll"] == group["total"]
    assert group["start"] == group["hour"] == group["hour of start"]
    assert len({group[each] for each in ("fare", "start", "zone", "age", "paid", "receipt", "happy")}) == 7


def test_a_sum_of_many_parts():
    parts = pd.DataFrame(np.random.default_rng(0).uniform(0, 9, (N, 30)).round(2)).add_prefix("part")
    _, rules = rules_of(parts.assign(total=parts.sum(axis=1).round(2)))
    assert f"'total' is the sum of {', '.join(map(repr, parts))}" in rules


def test_a_product():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"price": rng.lognormal(2, 1, N), "weight": rng.lognormal(0, 1, N), "other": rng.random(N)})
    rows["cost"] = rows.price * rows.weight
    coder, rules = rules_of(rows)
    (rule,) = (each for each in rules.values() if each.ties)
    assert {coder.headings[at].name for at in rule.columns} == {"price", "weight", "cost"}
    assert rule.kept(coder.read(rows)).all()
    assert not rule.kept(coder.read(rows.assign(cost=1.01 * rows.cost))).any()


def test_a_few_stray_rows_do_not_hide_a_rule():
    rows = rides()
    rows.loc[:20, "total"] += 3
    assert "'total' is the sum of 'fare', 'tip', 'toll'" in rules_of(rows)[1]


@pytest.mark.parametrize("n", [12, 60, 400, N])
def test_independent_columns_of_any_kind_have_no_rules(n):
    rng = np.random.default_rng(n)
    assert not rules_of(rides(n).apply(lambda column: rng.permutation(column.to_numpy())))[1]
