import pytest

from decoct.data import describe
from decoct.errors import InputError
from decoct.options import ReadOptions


def numbers(columns, rng):
    return "".join(",".join(f"{each:.3f}" for each in row) + "\n" for row in rng.random((20, columns)))


def shape_of(path, **options):
    summary = describe(path, ReadOptions(**options))
    return [column.name for column in summary.columns], summary.rows


@pytest.mark.parametrize(
    "names",
    [
        "2024,2023,2022",
        "4000,3998.07,3996.14,3994.22,3992.29,3990.36,3988.43",
        "-2,-1,0,1,2",
        "63,31.5,16,8,4,2,1,0.5,0.25,0.125",
        "1e3,2e3,3e3",
        "2024-03-31,2024-02-29,2024-01-31",
    ],
)
def test_numbers_and_dates_in_order_are_names(saved, rng, names):
    assert shape_of(saved(f"{names}\n{numbers(names.count(',') + 1, rng)}")) == (names.split(","), 20)


def test_falling_years_may_lie_within_the_range_of_the_data(saved):
    assert shape_of(saved("land,2024,2023,2022\na,1500,3100,20\nb,9000,7,2500\n")) == (
        ["land", "2024", "2023", "2022"],
        2,
    )


@pytest.mark.parametrize("content", ["9,6,3\n8,5,1\n7,4,2\n", "0.9,0.5,0.2\n0.1,0.7,0.3\n0.6,0.2,0.8\n"])
def test_data_that_happens_to_fall_is_data(saved, content):
    assert shape_of(saved(content))[1] == 3


@pytest.mark.parametrize("separator", [" ", ",", "\t", ";"])
@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (['"a"', '"b"', '"c"'], [[f'"{n}"', f"{n * 7 % 5}.5", f"{n % 3}", '"x"'] for n in range(1, 13)]),
        (['"kind"', '"size"'], [[f'"r{n}"', f'"{"xy"[n % 2]}"', f"{n * 7 % 5}.5"] for n in range(12)]),
        (['"x"'], [[f'"{n}"', f"{n * 7 % 5}.5"] for n in range(1, 13)]),
        (['"cap"', '"smell"'], [[f'"r{n}"', f'"{"xb"[n % 2]}"', f'"{"pa"[n % 2]}"'] for n in range(12)]),
        (["2019", "2020", "2021"], [[f"r{n}", f"{n % 5}", f"{n % 3}", f"{n % 4}"] for n in range(12)]),
        (["s1", "s2", "s3"], [[f"gene{n // 2}", f"{n % 5}", f"{n % 3}", f"{n % 4}"] for n in range(12)]),
    ],
)
def test_a_header_may_leave_the_rows_names_unnamed(saved, separator, names, rows):
    path = saved("".join(separator.join(row) + "\n" for row in [names, *rows]), "table.txt")
    assert shape_of(path) == (["column_0", *(name.strip('"') for name in names)], 12)


@pytest.mark.parametrize(
    ("header", "first", "rest"),
    [
        ("age,x,c", "unknown,unknown,a", "{n},{n}.5,a"),
        ("age,x,c", "unknown,unknown,", "{n},{n}.5,a"),
        ("age,x,c", "unknown,-,", "{n},{n}.5,a"),
        ("age,x", "unknown,unknown", "{n},{n}.5"),
        (",age,x", "0,unknown,unknown", "{n},{n},{n}.5"),
        (",age,x,c", "r,unknown,unknown,a", "r{n},{n},{n}.5,a"),
    ],
)
def test_a_first_row_of_gaps_is_a_row(prepare, saved, header, first, rest):
    path = saved("\n".join([header, first, *(rest.format(n=n) for n in range(1, 41))]))
    assert (
        shape_of(path) == shape_of(path, missing="unknown") == ([each or "column_0" for each in header.split(",")], 41)
    )
    with pytest.raises(InputError, match="data row 1 has 'unknown'"):
        prepare(path)


def test_a_first_row_of_gaps_is_no_header(saved, rng):
    assert shape_of(saved("unknown,unknown,unknown\n" + numbers(3, rng)), missing="unknown")[1] == 21
    assert shape_of(saved("M,M,M\n".join(["a,b,c\n", numbers(3, rng), ""])))[1] == 22


@pytest.mark.parametrize("units", ["mm,mm,mm", "[bushel],(head),-", "°C,m/s,", "years,EUR,count", ",,µg/m³", "%,kWh,t"])
def test_a_row_of_units_is_skipped_with_a_note(saved, rng, units):
    summary = describe(saved(f"a,b,c\n{units}\n{numbers(3, rng)}"))
    assert (summary.rows, [column.kind for column in summary.columns]) == (20, ["number"] * 3)
    assert "as units" in summary.notes[0]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_row_of_written_gaps_stays_and_a_blank_line_goes(saved, chunked, request):
    if chunked:
        request.getfixturevalue("small_chunks")
    assert shape_of(saved("a,b\n" + 'NA,NA\n1,"x\n,\ny"\n,\n\n2,z\n' * 60))[1] == 180
    assert shape_of(saved("a\n" + "1\nNA\n2\n" * 60))[1] == 180


@pytest.mark.parametrize(("title", "separator"), [("# Exported: Monday\n# Source: lab", " "), ("Made on Monday", "\t")])
def test_a_title_with_a_word_for_each_column_is_no_header(saved, rng, title, separator):
    content = f"{title}\nx,y,z\n{numbers(3, rng)}".replace(",", separator)
    assert shape_of(saved(content, "table.txt")) == (["x", "y", "z"], 20)
