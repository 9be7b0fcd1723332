"""The Chromium that is on PATH, and Pitviper's page in it, by the names that a user sees."""

import base64
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
SEARCH = "**/api/v1/search"
# Only a test that fails waits this long.
PATIENCE_MILLISECONDS = 60_000
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
_WITH_A_FILE = """([kind, name, content, target]) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    const event = kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options);
    document.querySelector(target).dispatchEvent(event);
}"""


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    assert program, "install Chromium, so that `chromium` is on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


class Tab:
    """It notes as `faults` every error on the console, and every request that is not to `origin`."""

    def __init__(self, page, origin):
        self.page, self.origin, self.faults = page, origin, []
        self.tiles, self.dialog = page.locator(".tile"), page.get_by_role("dialog").last
        self.examples = page.get_by_role("list", name="Examples").get_by_role("listitem")
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on(
            "dialog", lambda dialog: (self.faults.append(f"a script ran: {dialog.message}"), dialog.dismiss())
        )
        page.on("request", self._check)

    def _check(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.origin}/", "data:")):
            self.faults.append(f"a request to {request.url}")

    def expect_refusal(self, cause):
        """The browser itself writes a failed request to the console."""
        if not any(cause in fault for fault in self.faults):
            self.page.wait_for_event("console", lambda message: cause in message.text)
        self.faults[:] = [fault for fault in self.faults if cause not in fault]

    @contextmanager
    def holding(self, pattern):
        """Such requests reach the server only afterwards."""
        held = []
        self.page.route(pattern, lambda route: route.continue_() if held is None else held.append(route))
        yield
        waiting, held = held, None
        for route in waiting:
            route.continue_()

    def open(self, link=""):
        self.page.goto(f"{self.origin}/#{link}")
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def go_to(self, view):
        self.page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()

    def settle(self):
        expect(self.tiles.first).to_be_visible()
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def shown(self, within=None):
        """The paths in the grid, once it is at rest."""
        self.settle()
        return (within or self.page).locator(".tile img").evaluate_all("(all) => all.map((img) => img.alt)")

    def tile(self, path):
        return self.tiles.filter(has=self.page.get_by_alt_text(path, exact=True))

    def press_on(self, path, button):
        # Until then the last search's tile may stand for it, and be given to another picture.
        self.settle()
        self.tile(path).hover()
        self.button(button, self.tile(path)).click()

    def type_words(self, words):
        self.page.get_by_role("searchbox").fill(words)
        self.page.keyboard.press("Enter")

    def send_file(self, kind, name, content, target="main"):
        """`kind` is `drop` or `paste`."""
        self.page.evaluate(_WITH_A_FILE, [kind, name, base64.b64encode(content).decode(), target])

    def drag(self, selector, start, end):
        """Between two points, in shares of the element."""
        box, mouse = self.page.locator(selector).bounding_box(), self.page.mouse
        start, end = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=3)
        mouse.up()
