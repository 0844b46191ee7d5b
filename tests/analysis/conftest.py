"""Opening report pages in a browser."""

import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
VIEWS = {
    "wide": (1280, {"media": "screen", "color_scheme": "light"}),
    "phone": (375, {"media": "screen", "color_scheme": "light"}),
    "dark": (1280, {"media": "screen", "color_scheme": "dark"}),
    "print": (688, {"media": "print", "color_scheme": "dark"}),  # A4 within its margins.
}
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll('.scroll')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent.slice(0, 80))"""
SCROLLS_UNANNOUNCED = """boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1)
    .some(box => !box.parentElement.querySelector('.sideways')?.checkVisibility())"""
PIXELS_AN_INCH = """images => images.map(image => image.width / image.naturalWidth * 200)"""
BRIGHTNESS = "getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0] / 255"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_page(browser):
    """`open_page(path, view)` gives a Playwright page. A script error or any request fails the test."""
    context, problems = browser.new_context(), []

    def open_page(path, view="wide"):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or problems.append(request))
        show(page, view)
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture
def check_page(open_page):
    """`check_page(path)` asserts what every report promises: wide, on a phone, dark and in print."""

    def check_page(path):
        page = open_page(path)
        headings = page.locator("h2").all_inner_texts()
        assert headings[0] == "Answer"
        assert page.locator("nav a").all_inner_texts() == headings
        for address in page.eval_on_selector_all("main a", "links => links.map(link => link.href)"):
            assert path.from_uri(address.partition("#")[0]).exists()
        for figure in page.locator("figure").all():
            assert len(figure.locator("img").get_attribute("alt")) > len(
                figure.locator("b").first.inner_text()
            )
        for view in VIEWS:
            show(page, view)
            page.evaluate("Promise.allSettled([...document.images].map(image => image.decode()))")
            assert not page.evaluate(CUT_OFF), view
            assert (page.evaluate(BRIGHTNESS) < 0.5) == (view == "dark")
            assert (page.evaluate(BRIGHTNESS) == 1) == (view == "print")
            assert not page.eval_on_selector_all("figure .paper", SCROLLS_UNANNOUNCED), view
            if view != "print":
                assert min(page.eval_on_selector_all("figure img", PIXELS_AN_INCH), default=100) >= 88, view

    return check_page


def show(page, view):
    width, media = VIEWS[view]
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(**media)
