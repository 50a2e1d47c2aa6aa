import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report. The page may ask for nothing but itself, and may raise no error."""
    page, faults, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda fault: faults.append(str(fault)))

    def show(model, width=1100, **given):
        assert model.report(path, **given) == path.read_text("utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert faults == []
