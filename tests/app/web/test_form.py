"""What the form for a new job sends, and how it words a refusal."""

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import button, choose, labelled, sent, unfold, visit


@pytest.fixture
def form(signed_in, plants):
    visit(signed_in, plants.id)
    expect(button(signed_in, "Distil")).to_be_visible()
    return signed_in


def test_the_learner_and_each_way_to_size_a_set_are_sent(form):
    page, usual = form, {"method": "ld", "label": "species", "learner": "boosting"}
    labelled(page, "Label").select_option("species")
    labelled(page, "What will you train?").select_option("boosting")
    expect(labelled(page, "Counted").locator("option")).to_have_text(["rows", "rows per class"])
    labelled(page, "Size").fill("20")
    for text, count in {"1.5 MB": 1_500_000, "50kb": 50_000, "12,000": 12_000}.items():
        labelled(page, "Budget").fill(text)
        assert sent(page) == usual | {"m": 20, "budget": count}
    labelled(page, "Budget").fill("1,5 MB")
    button(page, "Distil").click()
    expect(page.locator("#job-error")).to_contain_text("such as 50 kB")

    labelled(page, "Size").clear()
    expect(labelled(page, "Or keep")).to_be_disabled()
    labelled(page, "Budget").clear()
    labelled(page, "Or keep").fill("98.6")
    expect(labelled(page, "Budget")).to_be_disabled()
    unfold(page, "More options")
    labelled(page, "Weight").select_option("leaves")
    assert sent(page) == usual | {"keep": 0.986, "weight": "leaves"}


def test_an_arrays_label_is_a_position(signed_in, tmp_path):
    np.save(tmp_path / "wide.npy", np.eye(300))
    choose(signed_in, tmp_path / "wide.npy")
    for position in (0, 299):
        labelled(signed_in, "Label").select_option(f"column {position}")
        assert sent(signed_in) == {"method": "ld", "label": position}


def test_labelled_images_ask_which_kind_of_set_is_wanted(signed_in, pictures_zip):
    page = signed_in
    choose(page, pictures_zip)
    question = page.get_by_role("group", name="Which do you want?")
    assert sent(page) == {"method": "ld"}
    page.get_by_role("radio", name="BDC").check()
    question.get_by_role("radio", name="convolutional network from scratch").check()
    assert sent(page) == {"method": "ld", "learner": "convnet"}
    question.get_by_role("radio", name="with the encoder").check()
    assert sent(page) == {"method": "bdc"}


def test_the_form_outlasts_a_test_file_another_dataset_and_a_new_reading(form, sdk, relabelled_csv):
    page = form
    labelled(page, "Label").select_option("species")
    labelled(page, "Size").fill("12")
    unfold(page, "More options")
    for column in ("height", "soil"):
        page.get_by_role("checkbox", name=column).click()
    page.get_by_label("Upload a test file").set_input_files(relabelled_csv)
    expect(labelled(page, "Test set").locator(":checked")).to_contain_text("relabelled.csv")
    test = next(sdk.datasets())
    wanted = {"method": "ld", "label": "species", "m": 12, "ignore": ["height", "soil"], "test_dataset_id": test.id}
    assert sent(page) == wanted

    choose(page, relabelled_csv)
    assert sent(page) == {"method": "bdc"}
    page.get_by_role("link", name="plants.csv").click()
    expect(page.locator("#dataset-name")).to_have_text("plants.csv")
    labelled(page, "Kind of leaves").select_option("number")
    expect(page.locator("#in-force")).to_contain_text("leaves is number")
    assert sent(page) == wanted


def test_previous_offers_the_jobs_of_other_datasets(signed_in, keyed_server, quick_job, relabelled_csv):
    page, job = signed_in, quick_job()
    schemas = keyed_server.http.get("/assets/options.json").json()
    schemas["job"].setdefault("previous", schemas["job"]["encoder_from"])
    page.route("**/options.json", lambda route: route.fulfill(json=schemas))
    page.reload()
    expect(page.locator("#welcome")).to_be_visible()
    choose(page, relabelled_csv)
    unfold(page, "More options")
    labelled(page, "Add to").select_option(f"BDC, 9 rows · plants.csv · {job.id[-6:]}")
    assert sent(page) == {"method": "bdc", "previous": job.id}


def test_refusals_name_the_pages_own_fields(form):
    page = form

    def refusal():
        button(page, "Distil").click()
        return expect(page.locator("#job-error"))

    page.get_by_role("radio", name="LD").check()
    refusal().to_have_text("“Method: LD” needs labels, and the data has none. Name their column with label.")
    labelled(page, "Label").select_option("species")
    labelled(page, "Size").fill("5000")
    refusal().to_contain_text("“Size: 5,000” is more than the data's 300 rows.")
    unfold(page, "More options")
    labelled(page, "Device").fill("p=1")
    refusal().to_have_text("“Device: p=1”: should be auto, cpu, cuda or cuda:N.")


def test_rewording_leaves_the_users_own_text(signed_in):
    cases = {
        "budget=12,000 is too small. In Python, y can give them.": "“Budget: 12 kB” is too small.",
        "Lower m, p or effort.": "Lower “Size”, “Latent width” or effort.",
        "The data's column 'm=3' in p.csv has \"it's skip_lines\".": None,
        "kinds={'a b': 'text'} keeps it, as header=false does.": "“Kind: a b is text” keeps it, as “Header: no” does.",
        'm=20 or keep=0.98. Try output="rows".': "“Size: 20” or “Keep: 98%”. Try “Output: rows”.",
    }
    reword = "texts => import('./assets/messages.js').then(({reworded}) => texts.map(reworded))"
    assert signed_in.evaluate(reword, list(cases)) == [new or old for old, new in cases.items()]
