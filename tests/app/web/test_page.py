import re
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import decoct
from browsing import DROP, choose, distil, download, labelled, report, unfold
from services import serving

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_dropped_table_becomes_a_report_and_a_download(page, plants_csv, tmp_path):
    with serving(tmp_path / "open") as server:
        page.goto(server.url)
        expect(page.get_by_role("heading", name="A few hundred rows")).to_be_visible()
        page.evaluate(DROP, ["plants.csv", plants_csv.read_text()])
        expect(page.locator("#dataset-facts")).to_contain_text("300 rows · 4 columns")
        expect(page.locator("#sample th div")).to_have_text(["height", "leaves", "soil", "species"])
        expect(page.locator("#sample :checked")).to_have_text(["number", "integer", "category", "category"])

        page.get_by_label("Label", exact=True).select_option("species")
        expect(page.get_by_role("radio", name="LD")).to_be_checked()
        distil(page, 9)
        expect(report(page).locator("h1")).to_contain_text("These 9 rows")
        bundle = download(page, "Download everything")
        assert re.fullmatch(r"plants-ld-9-\w{6}-bundle.zip", bundle.suggested_filename)
        bundle.save_as(tmp_path / "bundle.zip")
        result = decoct.load(tmp_path / "bundle.zip")
        assert (len(result.points), result.options["method"], result.options["effort"]) == (9, "ld", "low")
        # The page works the mean score out again, so it must agree with the report.
        score = page.locator("#jobs td").first.inner_text().split()[0]
        assert f"mean accuracy of {score}," in result.diagnostics["verdict"]
        # The report has its styles, and the frame its height.
        expect(report(page).locator(".tiles")).to_have_css("display", "grid")
        expect(page.locator("#report iframe")).not_to_have_css("height", "150px")

        page.get_by_role("radio", name="BDC").check()
        distil(page, 30)
        expect(report(page).locator("h1")).to_contain_text("These 30 rows")
        small, large = (page.locator(f"#chart .{method} .job").bounding_box() for method in ("ld", "bdc"))
        assert small["x"] < large["x"]

        page.get_by_role("link", name="LD, 9 rows").click()
        page.reload()
        expect(report(page).locator("h1")).to_contain_text("These 9 rows")


def test_the_form_sends_what_the_verdict_goes_by(signed_in, sdk, plants_csv):
    page = signed_in
    plants = pd.read_csv(plants_csv)
    plants.assign(bed=plants.index % 270).to_csv(plants_csv, index=False)
    choose(page, plants_csv)
    page.get_by_label("Label", exact=True).select_option("species")
    unfold(page, "More options")
    labelled(page, "Or keep").fill("50")
    for name, text in {"Group": "bed", "What will you train?": "linear", "Metric": "log loss", "Effort": "low"}.items():
        labelled(page, name).select_option(text)
    page.get_by_role("button", name="Distil").click()
    expect(page.locator("#jobs")).to_contain_text("log loss")
    (job,) = sdk.jobs()
    picked = {"group": "bed", "learner": "linear", "metric": "log_loss"}
    assert job.options.items() >= {**picked, "keep": 0.5, "holdout": "auto", "m": None}.items()
    expect(report(page).locator("#sizes")).to_contain_text("keeps 50%")


def test_jobs_from_an_earlier_release_are_shown(page, upgraded_server):
    server, scored, _ = upgraded_server
    page.goto(f"{server.url}/#{scored['dataset_id']}/{scored['id']}")
    expect(page.locator("#jobs .shown")).to_contain_text("78.2% accuracy")
    expect(report(page).locator("h1")).to_have_text(scored["diagnostics"]["verdict"])
    expect(page.locator("#jobs")).not_to_contain_text(re.compile("compact|undefined|NaN"))


def test_images_by_keyboard_alone_with_a_key(signed_in, pictures_zip, tmp_path):
    page = signed_in

    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    # Playwright does not wait for the browser to start listening, so the key must not be the very next thing sent.
    with page.expect_file_chooser() as chooser:
        tab_to(page.locator("#file"))
        expect(page.locator("#file")).to_be_focused()
        page.keyboard.press("Space")
    chooser.value.set_files(pictures_zip)
    expect(page.get_by_role("heading", name="pictures.zip")).to_be_focused()
    tab_to(page.locator("#count"))
    for key in ("3", "Tab", "ArrowDown", "Tab", "Enter"):  # 3, per class, and Enter in the next field
        page.keyboard.press(key)
    expect(report(page).locator(".gallery figcaption")).to_have_text(["dark · 3 points", "light · 3 points"])
    assert report(page).locator(".gallery img").first.evaluate("image => image.decode().then(() => image.naturalWidth)")

    tab_to(page.get_by_role("link", name="Images", exact=True))
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    assert len(zipfile.ZipFile(started.value.path()).namelist()) == 6


def test_a_running_job_is_cancelled_and_all_is_deleted(signed_in, sdk, slow_npz):
    page = signed_in
    choose(page, slow_npz)
    distil(page, 1500, "high")
    expect(page.locator("#jobs .stage")).to_contain_text("%")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#jobs")).to_contain_text("Cancelled")
    assert [job.status for job in sdk.jobs()] == ["cancelled"]

    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete BDC").click()
    expect(page.locator("#jobs-card")).to_be_hidden()
    page.get_by_role("button", name="Delete dataset").click()
    expect(page.locator("#welcome")).to_be_visible()
    assert list(sdk.jobs()) == list(sdk.datasets()) == []


def test_a_failed_job_shows_why(signed_in, sdk, plants_csv, relabelled_csv):
    page = signed_in
    choose(page, relabelled_csv)
    choose(page, plants_csv)
    page.get_by_label("Label", exact=True).select_option("species")
    unfold(page, "More options")
    labelled(page, "Test set").select_option(index=1)
    distil(page, 9)
    expect(page.locator("#jobs")).to_contain_text("Failed")
    expect(page.locator("#jobs")).to_contain_text(next(sdk.jobs()).error.detail)


def test_names_stay_text(signed_in, plants_csv):
    page = signed_in
    table = pd.read_csv(plants_csv).replace("fern", f"{MARKUP} class").rename(columns={"species": f"{MARKUP} column"})
    page.evaluate(DROP, [f"{MARKUP}.csv", table.to_csv(index=False)])
    expect(page.locator("#dataset-name")).to_have_text(f"{MARKUP}.csv")
    page.get_by_label("Label", exact=True).select_option(f"{MARKUP} column")
    distil(page, 9)
    expect(report(page).locator("#points")).to_contain_text(f"{MARKUP} class")
    expect(page.locator("#jobs")).to_contain_text(f"{MARKUP} column")
    assert page.locator("main img, nav img").count() == report(page).locator("img").count() == 0


def test_the_page_comes_with_a_strict_policy(keyed_server):
    policy = keyed_server.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert keyed_server.http.get("/assets/..%2Froutes.py").status_code == 404
