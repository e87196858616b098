"""Uploading a file, and reading it another way."""

import http.client
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from browsing import DROP, button, choose, labelled, unfold, visit
from services import until

DATES = [f"{day:02}/{month:02}/2024" for day in (1, 2, 3, 4) for month in (5, 6, 7)]


@pytest.fixture
def uploads(signed_in):
    """The addresses that files were sent to."""
    found = []
    signed_in.on("request", lambda each: each.method == "POST" and found.append(each.url))
    return found


def read_again(page, name, text):
    unfold(page, "Reading options")
    labelled(page, name).fill(text)
    button(page, "Read it again").click()


def test_options_add_up_and_are_shown_with_no_second_upload(signed_in, sdk, uploads, tmp_path):
    page, path = signed_in, tmp_path / "sales.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"n": range(30), "k": [1, 2] * 15}).to_excel(writer, sheet_name="m", index=False)
        pd.DataFrame({"day": DATES, "n": [1, 2] * 6}).to_excel(writer, sheet_name="days", index=False)
    choose(page, path)
    expect(page.locator("#dataset-notes")).to_contain_text("Of the sheets 'm', 'days'")
    button(page, "Set “Sheet”").click()
    page.keyboard.type("days\n")

    problem = page.locator("#dataset-notes .failed")
    expect(problem).to_contain_text("Give “Date order: day first” or “Date order: month first”.")
    button(problem, "Date order: day first").click()
    expect(page.locator("#in-force li")).to_contain_text(["Date order: day first", "Sheet: days"])
    expect(page.locator("#sample")).to_contain_text("2024-05-01")
    expect(problem).to_be_hidden()

    button(page, "Undo Sheet: days").click()
    expect(page.locator("#dataset-facts")).to_contain_text("30 rows")
    assert ([each.read_options for each in sdk.datasets()], len(uploads)) == ([{"date_order": "dmy"}], 1)


def test_an_older_dataset_is_read_anew_after_a_reload(signed_in, sdk, plants_csv, relabelled_csv):
    page = signed_in
    choose(page, plants_csv)
    choose(page, relabelled_csv)
    page.get_by_role("link", name="plants.csv").click()
    page.reload()
    read_again(page, "Missing", "clay, sand")
    expect(page.locator("#sample")).to_contain_text("300 empty")
    assert {each.name: each.read_options for each in sdk.datasets()} == {
        "plants.csv": {"missing": ["clay", "sand"]},
        "relabelled.csv": {},
    }

    read_again(page, "Separator", "ab")
    expect(page.locator("#read-error")).to_contain_text("“Separator: ab”: should be one punctuation mark, tab or")
    expect(page.locator("#in-force li")).to_have_text(["Missing: clay, sand✕"])


def test_a_kind_is_chosen_on_its_column_and_na_can_be_a_word(signed_in, sdk):
    page = signed_in
    page.evaluate(DROP, ["zones.csv", "zone=a,land\n" + "1,NA\n2,SE\n3,NO\n" * 10])
    expect(page.locator("#sample")).to_contain_text("10 empty")
    labelled(page, "Kind of zone=a").select_option("category")
    expect(page.locator("#in-force")).to_contain_text("Kind: zone=a is category")
    unfold(page, "Reading options")
    labelled(page, "NA and the like are words").check()
    button(page, "Read it again").click()
    expect(page.locator("#sample")).not_to_contain_text("empty")
    assert next(sdk.datasets()).read_options == {"kinds": {"zone=a": "category"}, "missing": []}

    labelled(page, "Kind of zone=a").select_option("guess")
    expect(labelled(page, "Kind of zone=a").locator(":checked")).to_have_text("integer")


def test_a_refused_files_options_stay_with_that_file(signed_in, sdk, plants_csv):
    page, ragged = signed_in, plants_csv.read_text() + "1,2,3,4,5,6\n1,2,clay,fern\n"
    page.evaluate(DROP, ["ragged.csv", ragged])
    expect(page.locator("#refusal")).to_contain_text(re.compile("Line 302 .* give separator or “Skip lines”"))
    button(page, "Set “Skip lines”").click()
    with page.expect_response(re.compile("name=ragged.csv&skip_lines=2")):
        page.keyboard.type("2\n")
    expect(labelled(page, "Skip lines")).to_have_value("2")

    choose(page, plants_csv)
    expect(page.locator("#refused")).to_be_hidden()
    assert [(each.rows, each.read_options) for each in sdk.datasets()] == [(300, {})]


def test_a_refused_file_is_sent_again_with_its_remedy(signed_in, sdk, plants_csv):
    page = signed_in
    page.evaluate(DROP, ["ragged.csv", "a,b\n" + "1,2\n" * 300 + "1,2,3,4\n" + "NA,2,3,4\n" * 40])
    unfold(page, "Reading options")
    labelled(page, "Skip lines").fill("301")
    labelled(page, "Header").select_option("no")
    labelled(page, "NA and the like are words").check()
    button(page, "Try again").click()
    expect(page.locator("#dataset-facts")).to_contain_text("41 rows")
    assert next(sdk.datasets()).read_options == {"header": False, "skip_lines": 301, "missing": [""]}


@pytest.fixture
def paused_reader(keyed_server, plants):
    """Holds the server in the midst of reading its next file, until the function that this gives is called."""
    readers = keyed_server.process.running("decoct_worker.reader")
    for each in readers:
        each.suspend()

    def resume():
        for each in readers:
            each.resume()

    yield resume
    resume()


def test_nothing_is_kept_after_stop_during_reading(signed_in, sdk, plants, paused_reader, relabelled_csv):
    page = signed_in
    page.locator("#file").set_input_files(relabelled_csv)
    expect(page.locator("#upload-status")).to_have_text("Reading relabelled.csv")
    button(page, "Stop").click()
    expect(page.locator("#uploading")).to_be_hidden()
    with page.expect_response(lambda answer: answer.request.method == "DELETE"):
        paused_reader()
    assert list(sdk.datasets()) == [plants]
    expect(page.locator("#welcome")).to_be_visible()


@pytest.mark.parametrize(("headers", "kept"), [({}, 0), ({"Idempotency-Key": "a"}, 1)])
def test_an_upload_whose_sender_left_is_kept_only_for_a_retry(keyed_server, sdk, api_key, paused_reader, headers, kept):
    scratch = keyed_server.process.log.parent / "data/scratch"
    connection = http.client.HTTPConnection(keyed_server.url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {api_key}", **headers}
    connection.request("POST", "/v1/datasets?name=left.csv", b"a,b\n" + b"1,2\n3,4\n" * 50_000, headers)
    (file,) = until(lambda: list(scratch.glob("*/upload/left.csv")))
    connection.close()
    assert len(list(sdk.datasets())) == 1  # an answer, by which the server has also seen the connection close
    paused_reader()
    until(lambda: not file.parent.exists())
    assert len(list(sdk.datasets())) == 1 + kept


def test_images_show_their_classes_and_thumbnails(signed_in, sdk, pictures_zip):
    page = signed_in
    visit(page, sdk.upload(pictures_zip).id)
    expect(page.locator("#gallery figcaption")).to_have_text(["dark · 30 images", "light · 30 images"])
    assert page.locator("#gallery img").last.evaluate("image => image.decode().then(() => image.naturalWidth)") == 48
