"""The jobs of a dataset: comparing, bookmarking, downloading and deleting them, and keeping up with the server."""

import re
from statistics import fmean

import pytest
from playwright.sync_api import expect

from browsing import DROP, button, come_back, download, labelled, report, unfold, visit


def test_a_score_has_its_metric_its_noise_and_the_full_datas_beside_it(signed_in, plants, quick_job):
    page, job = signed_in, quick_job(label="species", evaluate=True, metric="balanced_accuracy", learner="linear")
    scores = job.diagnostics["scores"]
    counted = [each for each in scores["learners"].values() if not each.get("aside")]
    ours, random, full = (fmean(each[key] for each in counted) for key in ("distilled", "random", "full"))
    visit(page, plants.id)
    expect(page.locator("#jobs .score")).to_contain_text(f"{ours:.1%} ± {scores['noise']:.1%} balanced accuracy")
    expect(page.locator("#jobs .score")).to_contain_text(f"full data {full:.1%}")
    expect(page.locator("#full-key")).to_have_text(f"{scores['full_rows']} real rows: {full:.1%}")
    expect(page.locator("#noise-key")).to_contain_text(f"on {scores['test_rows']} test rows")
    page.locator("#jobs th").scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Delete BDC")).to_be_in_viewport(ratio=1)
    bar, gain = (
        page.locator(f"#chart .{name}").evaluate("path => path.getBBox().height") for name in ("noise", "gain")
    )
    assert gain / bar == pytest.approx(abs(ours - random) / (2 * scores["noise"]), abs=1e-3)


def test_jobs_that_read_the_file_differently_are_not_compared(signed_in, sdk, plants, quick_job):
    page = signed_in
    quick_job()
    sdk.reread(plants.id, missing="clay")
    quick_job()
    visit(page, plants.id)
    expect(page.locator("#measure option")).to_have_text([re.compile(r"better\)$"), re.compile("Missing: clay$")])
    expect(page.locator("#chart .job")).to_have_count(1)


def test_a_bookmark_to_what_was_deleted_says_so(signed_in, sdk, plants, quick_job):
    page, kept, deleted = signed_in, quick_job(), quick_job(m=6)
    sdk.delete_job(deleted.id)
    visit(page, plants.id, deleted.id)
    expect(page.get_by_text("This job is gone")).to_be_visible()
    expect(page.locator("#result")).to_be_hidden()

    sdk.delete_dataset(plants.id)  # over HTTP, its jobs stay
    visit(page, plants.id, kept.id)
    expect(page.get_by_text("This dataset is gone")).to_be_visible()
    expect(report(page).locator("h1")).to_contain_text("These 9 rows")
    expect(page.get_by_text("This job is gone")).to_be_hidden()
    expect(page.locator("#job-form")).to_be_hidden()


def test_a_dataset_is_deleted_with_its_jobs(signed_in, sdk, plants, quick_job):
    page, questions = signed_in, []
    visit(page, plants.id)
    sdk.submit(plants.id, method="bdc", m=250, effort="high", encoder_from=quick_job().id)
    page.once("dialog", lambda question: questions.append(question.message) or question.accept())
    button(page, "Delete dataset").click()
    expect(page.locator("#welcome")).to_be_visible()
    assert questions == ["Delete plants.csv and its 2 jobs, with every result?"]
    assert list(sdk.jobs()) == list(sdk.datasets()) == []


def test_a_bookmark_outlasts_a_mistyped_key(page, keyed_server, api_key, plants, quick_job):
    job = quick_job()
    page.goto(f"{keyed_server.url}/#{plants.id}/{job.id}")
    labelled(page, "API key").fill("not-one-of-its-keys")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("does not accept that key")
    labelled(page, "API key").fill(api_key)
    page.keyboard.press("Enter")
    expect(report(page).locator("h1")).to_contain_text("These 9 rows")
    assert page.url.endswith(job.id)


def test_downloads_have_names_that_tell_jobs_apart(signed_in, plants, quick_job):
    page = signed_in
    for job in (quick_job(), quick_job()):
        visit(page, plants.id, job.id)
        expect(page.locator("#jobs .shown")).to_contain_text(job.id[-6:])
        assert download(page, "Download everything").suggested_filename == f"plants-bdc-9-{job.id[-6:]}-bundle.zip"


def test_a_double_click_cancels_and_does_not_delete(signed_in, sdk, slow_npz):
    page, dataset = signed_in, sdk.upload(slow_npz)
    page.on("dialog", lambda question: question.accept())
    sdk.submit(dataset.id, method="bdc", m=1500, effort="high")
    visit(page, dataset.id)
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Delete BDC").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    expect(page.locator("#jobs")).to_contain_text("Cancelled")
    assert [job.status for job in sdk.jobs()] == ["cancelled"]


def test_the_page_catches_up_by_itself(signed_in, sdk, plants, quick_job):
    page = signed_in
    visit(page, plants.id)
    expect(page.locator("#dataset-name")).to_have_text("plants.csv")
    page.route("**/report.html", lambda route: route.abort())
    job = quick_job()
    expect(page.locator("#report")).to_contain_text("The report did not load.")

    page.unroute("**/report.html")
    come_back(page)
    expect(report(page).locator("h1")).to_contain_text("These 9 rows")
    sdk.delete_job(job.id)
    sdk.reread(plants.id, header=False)
    come_back(page)
    expect(page.locator("#result")).to_be_hidden()
    expect(page.locator("#jobs-card")).to_be_hidden()
    expect(page.locator("#datasets")).to_contain_text("301 rows")
    expect(page.locator("#in-force")).to_contain_text("Header: no")


def test_a_queued_job_shows_its_place(signed_in, plants, quick_job):
    page, queued = signed_in, quick_job().model_dump(mode="json") | {"status": "queued", "diagnostics": None}
    page.route("**/v1/jobs?dataset_id=*", lambda route: route.fulfill(json={"items": [queued], "next": None}))
    page.route(f"**/v1/jobs/{queued['id']}", lambda route: route.fulfill(json=queued))
    visit(page, plants.id)
    for place, words in {None: "Waiting for a worker", 3: "number 3 in the queue", 1: "next in the queue"}.items():
        queued["place"] = place
        expect(page.locator("#jobs .stage")).to_contain_text(words)
    page.unroute_all(behavior="wait")


def test_on_a_phone_messages_and_buttons_are_on_the_screen(signed_in, plants, quick_job):
    page = signed_in
    page.set_viewport_size({"width": 360, "height": 640})
    visit(page, plants.id, quick_job(label="species", ignore=["height"], seed=123456789).id)
    expect(report(page).locator("h1")).to_be_in_viewport()
    delete = page.get_by_role("button", name="Delete BDC")
    page.locator("#jobs th").scroll_into_view_if_needed()
    expect(delete).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.route("**/bundle.zip", lambda route: route.abort())
    page.get_by_role("link", name="Download everything").click()
    expect(page.locator("#error")).to_be_in_viewport(ratio=1)
    button(page, "Close").click()
    unfold(page, "More options")
    labelled(page, "Seed").fill("-1")
    page.keyboard.press("Enter")
    expect(page.locator("#job-error")).to_contain_text("Seed")
    expect(page.locator("#job-error")).to_be_in_viewport(ratio=1)
    page.evaluate(DROP, ["empty.csv", ""])
    expect(page.locator("#refusal")).to_be_in_viewport(ratio=1)
