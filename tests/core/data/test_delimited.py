import csv
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from decoct.data import describe
from decoct.data.roles import check_columns
from decoct.errors import InputError
from decoct.options import Options


def text(frame, **how):
    return frame.to_csv(index=False, **how)


def with_line(frame, number, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"


def european(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


WAYS = {
    "clean": text,
    "semicolons": lambda f: text(f, sep=";"),
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "spaces": lambda f: text(f, sep=" ", na_rep="NA"),
    "aligned": lambda f: text(f, sep="|", na_rep="?", quoting=csv.QUOTE_NONNUMERIC).replace("|", "   "),
    "padded": lambda f: text(f, sep="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "padded bare": lambda f: text(f, sep=";", na_rep="?").replace(";", " ; "),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands points": lambda f: text(
        f.assign(amount=f.amount.map(european), count=f["count"].map("{:,}".format).str.replace(",", ".")),
        sep=";",
        decimal=",",
    ),
    "thousands commas": lambda f: text(f.assign(count=f["count"].map("{:,}".format))),
    "accounting": lambda f: text(f.assign(amount=[f"${a:,}" if a > 0 else f"(${-a:,})" for a in f.amount])),
    "units in cells": lambda f: text(f.assign(amount=f.amount.map("{} kg".format))),
    "windows": lambda f: text(f, lineterminator="\r\n").encode("utf-8-sig"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "cp1252": lambda f: text(f).encode("cp1252"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "separate accents": lambda f: text(f).replace("ü", "u\N{COMBINING DIAERESIS}"),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "title": lambda f: "Sales, by town\n\n" + text(f),
    "padded title": lambda f: "Sales,,,,,,\nExported,2024-01-31,,,,,\n,,,,,,\n" + text(f),
    "excel hint": lambda f: "sep=;\n" + text(f, sep=";"),
    "units row": lambda f: with_line(f, 2, ",EUR,,kg,,,"),
    "blank lines": lambda f: with_line(f, 9, "\n   \n,,,,,,") + "\n\n  ",
    "totals": lambda f: text(f) + "Total,1234.5,99,,,,\n",
    "no last line end": lambda f: text(f).rstrip(),
    **{
        spelling: lambda f, spelling=spelling: text(f, date_format=spelling)
        for spelling in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%a, %B %d, %Y %I:%M %p")
    },
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("chunked", [False, True])
def test_a_file_saved_in_another_way_gives_the_same_table(prepare, saved, sales, way, chunked, request):
    if chunked:
        request.getfixturevalue("small_chunks")
    job = prepare(saved(WAYS[way](sales), "table.data"))
    assert_frame_equal(job.rows, sales, check_exact=True)
    np.testing.assert_array_equal(job.numbers, prepare(sales).numbers)


@pytest.mark.parametrize("title", ["", "|1x3 made by a tool\n"])
def test_a_file_without_a_header_keeps_its_first_row(prepare, saved, sales, title):
    job = prepare(saved(title + text(sales, header=False)))
    assert_frame_equal(job.rows.set_axis(sales.columns, axis=1), sales)
    assert "first row was read as data" in job.notes


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("0,1,2\n" + "0.5,0.1,0.7\n0.2,0.9,0.3\n" * 5, ["0", "1", "2"], 10),
        ("land,2019,2020,2021\n" + "a,5,6,9\nb,2,9,3\n" * 5, ["land", "2019", "2020", "2021"], 10),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_0", "column_1", "column_2"], 3),
        ("cap,smell\n" + "x,p\nb,a\n" * 5, ["cap", "smell"], 10),
        ("x,p\nb,a\n" * 5, ["column_0", "column_1"], 10),
        ("x,\nb,a\n" * 5, ["column_0", "column_1"], 10),
        ("Report,\n,\ncap,smell\n" + "x,p\nb,a\n" * 5, ["cap", "smell"], 10),
        (",,,7\n" + "1,5,2,3\n4,1,8,2\n" * 5, [f"column_{each}" for each in range(4)], 11),
        ("a,a,\n1,5,3\n4,2,6\n", ["a", "a_1", "column_2"], 2),
        ('"a" "b"\n"1" 5 6\n"2" 7 9\n"3" 1 1\n', ["column_0", "a", "b"], 3),
        ("a,b\n1,5,\n4,2,\n3,3,\n", ["a", "b", "column_2"], 3),
        ("# a b\n1 5\n4 2\n3 3\n", ["a", "b"], 3),
        ("# a,b\n1,5\n4,2\n3,3\n", ["a", "b"], 3),
        ("# made by the tool on Monday\n1 5\n4 2\n3 3\n", ["column_0", "column_1"], 3),
        ("value\n1,5\n2,25\n3,5\n", ["value"], 3),
        ("town\nNew York\nSan Jose\nLas Vegas\n", ["town"], 3),
        ("Where is my card\nHello, is anyone there\nIt has not come yet\n", ["column_0"], 3),
        ('say\ty\n"Well I never\t1\nthe 5" disk\t0\nplain words here\t1\n', ["say", "y"], 3),
    ],
)
def test_the_layout_is_found(saved, content, names, rows):
    summary = describe(saved(content, "table.txt"))
    assert ([column.name for column in summary.columns], summary.rows) == (names, rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["€uro", "½", "É", "ÅÄÖ", "°C"])
def test_a_few_letters_are_enough_to_tell_the_encoding(saved, word, encoding):
    assert describe(saved(f"a,b\n{word},1\nx,2\n".encode(encoding))).sample[0] == [word, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_the_first_accent_may_come_after_megabytes(prepare, saved, encoding):
    content = "town,n\r\n" + "Berchtesgaden-Oberau,12\r\n" * 50_000 + "Zürich,1\r\n"
    assert prepare(saved(content.encode(encoding))).rows.town.iloc[-1] == "Zürich"


def test_a_plain_start_is_read_as_utf8(saved, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.text.ENCODING_BYTES", 64)
    summary = describe(saved("x\tRemarks\n" + "-0.11\tchecked\n" * 4 + "2\tgeprüft\n"))
    assert (summary.sample[4], summary.notes) == ([2, "geprüft"], [])


def test_a_letter_may_be_cut_by_the_end_of_the_first_bytes(saved, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.text.ENCODING_BYTES", 46)
    assert describe(saved("town,n\n" + "Köln,1\n" * 2 + "東京東京東京東京,2\n" * 9)).sample[0] == ["Köln", 1]


def test_options_overrule_what_is_found(prepare, saved):
    path = saved("0:0\n7:9\nЖи:1\nЩи:2\n".encode("cp1251"))
    job = prepare(path, separator=":", skip_lines=1, header=True, encoding="cp1251", missing="2")
    assert job.rows.to_dict("list") == {"7": ["Жи", "Щи"], "9": [1, None]}


@pytest.mark.parametrize("line", ["1,2", "1,2,3,4,5,6", "1,2,3,4,5,6,7,8"])
@pytest.mark.parametrize("number", [2, 3, 70, 82])
def test_a_ragged_line_is_reported_by_its_number(prepare, saved, sales, small_chunks, line, number):
    with pytest.raises(InputError, match=f"Line {number} has {line.count(',') + 1} cells"):
        prepare(saved(with_line(sales, number, line)))


def test_a_ragged_first_line_is_not_taken_for_a_title(prepare, saved, sales):
    with pytest.raises(InputError, match="Line 1 has 6 cells"):
        prepare(saved("2023-01-01,1.5,2,0.5,Bern,True\n" + text(sales, header=False)))


def test_an_open_quote_does_not_swallow_rows(prepare, saved):
    with pytest.raises(InputError, match="Line 302 opens a quote"):
        prepare(saved("n,word\n" + "1,a\n" * 300 + '2,"b\n' + "3,c\n" * 5))


def test_cells_may_span_lines_and_chunks(prepare, saved, small_chunks):
    frame = pd.DataFrame({"n": np.arange(300) % 7, "say": ['one\n"two",\n\nthree', "four"] * 150})
    assert_frame_equal(prepare(saved(text(frame))).rows, frame)


@pytest.mark.parametrize(
    ("cells", "words", "option", "expected"),
    [
        (["01/02/2024", "03/04/2024"], 'date_order="dmy"', {"date_order": "dmy"}, pd.Timestamp("2024-02-01")),
        (["01/02/2024", "03/04/2024"], "'01/02/2024'", {"date_order": "mdy"}, pd.Timestamp("2024-01-02")),
        (["1,234", "5,678"], 'decimal=","', {"decimal": ","}, 1.234),
        (["1,234", "5,678"], "'1,234'", {"decimal": "."}, 1234),
        ([*map(str, range(30)), "lots"], "data row 31 has 'lots'", {"missing": "lots"}, 0),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(prepare, saved, cells, words, option, expected):
    path = saved("value;kind\n" + "".join(f"{cell};{'ab'[row % 2]}\n" for row, cell in enumerate(cells)))
    summary = describe(path)
    for refuse in (lambda: prepare(path), lambda: check_columns(summary, Options(method="bdc"))):
        with pytest.raises(InputError, match=re.escape(words)):
            refuse()
    assert check_columns(summary, Options(method="bdc", **option)).width
    assert prepare(path, **option).rows["value"][0] == expected
    assert prepare(path, ignore="value").preparation.width == 2


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["00501", "10001"], ["00501", "10001"]),
        (["1", "2", "3+"], ["1", "2", "3+"]),
        (["9th", "10th"], ["9th", "10th"]),
        (["None", "Some"], ["None", "Some"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["'-1'", "'1'"], [-1, 1]),
        (["5%", "12.5 %"], [5, 12.5]),
        (["\N{MINUS SIGN}3", "4-", "1 000", "1'000"], [-3, -4, 1000, 1000]),
        (["1", "-", "None", "#DIV/0!", "2"], [1, None, None, None, 2]),
        (["2024-01-01T12:00+02:00", "1 Jan 2024 12:30:01.5 pm UTC"], ["2024-01-01 10:00Z", "2024-01-01 12:30:01.5Z"]),
    ],
)
def test_cells_are_read_as_they_are_meant(prepare, saved, cells, expected):
    rows = prepare(saved("cell;n\n" + "".join(f"{cell};{row}\n" for row, cell in enumerate(cells)))).rows
    if rows["cell"].dtype.kind == "M":
        expected = list(map(pd.Timestamp, expected))
    assert rows.to_dict("list")["cell"] == expected


def test_a_column_may_show_its_type_late(prepare, saved, small_chunks):
    n = 400
    frame = pd.DataFrame(
        {
            "fraction": [*[1] * n, 1.5],
            "word": [*["1"] * n, "x"],
            "late": [*[np.nan] * n, 2.5],
            "day": [*["01/02/2024"] * n, "13/02/2024"],
        }
    )
    rows = prepare(saved(text(frame).replace("1.0,", "1,"))).rows
    assert_frame_equal(rows, frame.assign(day=pd.to_datetime(frame["day"], dayfirst=True)))


def test_an_upload_shows_what_was_understood(saved, sales):
    summary = describe(saved(text(sales)))
    assert (summary.kind, summary.shape) == ("table", [80, 7])
    kinds = ["date", "number", "integer", "number", "category", "boolean", "category"]
    assert [column.kind for column in summary.columns] == kinds
    assert (summary.columns[3].missing, summary.columns[4].distinct) == (9, 4)
    row = sales.iloc[3]
    assert summary.sample[3] == [str(row.day.date()), row.amount, row["count"], None, row.town, row.paid, row.kind]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", {}, "empty"),
        ("\n \n", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        (bytes(range(256)) * 9, {}, "not text"),
        ("a,b\n1,inf\n2,3\n", {}, "'b' holds infinity in data row 1"),
        ("a\né\n".encode("cp1252"), {"encoding": "utf-8"}, "not all utf-8"),
        ("a\n1\n", {"encoding": "zlib"}, "encoding='zlib' is unknown"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-9], {}, "cut short"),
    ],
)
def test_unreadable_files_are_refused_with_their_cause(prepare, saved, content, options, words):
    with pytest.raises(InputError, match=words):
        prepare(saved(content), **options)
