"""Steps that a user takes on the web page."""

from playwright.sync_api import expect

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def choose(page, path):
    page.locator("#file").set_input_files(path)
    expect(page.get_by_role("heading", name=path.name, exact=True)).to_be_visible()


def visit(page, *ids):
    """Follows a link to a dataset, or to one of its jobs."""
    page.evaluate("address => { location.hash = address }", "/".join(ids))


def come_back(page):
    """As from another tab, which makes the page catch up at once."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def labelled(page, name):
    return page.get_by_label(name, exact=True).filter(visible=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def unfold(page, name):
    summary = page.locator("summary", has_text=name).filter(visible=True)
    if not summary.evaluate("node => node.parentNode.open"):
        summary.click()


def distil(page, size, effort="low"):
    labelled(page, "Size").fill(str(size))
    unfold(page, "More options")
    labelled(page, "Effort").select_option(effort)
    button(page, "Distil").click()


def sent(page):
    """Presses Distil and gives the options that the page sends, which start no job."""
    page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    with page.expect_request("**/v1/jobs") as request:
        button(page, "Distil").click()
    expect(page.locator("#job-error")).to_contain_text("does not answer")
    return {name: value for name, value in request.value.post_data_json.items() if name != "dataset_id"}


def report(page):
    return page.frame_locator("#report iframe")


def download(page, link):
    with page.expect_download() as started:
        page.get_by_role("link", name=link, exact=True).click()
    return started.value
