"""A notebook page that frames its outputs as VS Code or Colab does, on a real kernel."""

from urllib.parse import urlencode

from playwright.sync_api import expect

# The ground of each theme.
THEMES = {
    "vscode": {
        "dark": "#1f1f1f",
        "light": "#ffffff",
        "high-contrast": "#000000",
        "high-contrast-light": "#ffffff",
        "solarized-dark": "#002b36",
        "solarized-light": "#fdf6e3",
    },
    "colab": {"dark": "#383838", "light": "#ffffff"},
}


class Host:
    """`origins` serve the page and, for Colab, its frames. `script="missing"` loads no anywidget."""

    def __init__(self, page, kind, origins, kernel_url, **options):
        self.page, self.kind = page, kind
        self.errors = []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        query = {"host": kind, "kernel": kernel_url, "frames": origins[kind == "colab"], **options}
        page.goto(f"{origins[0]}/host.html?{urlencode(query)}")
        page.wait_for_function("() => window.host")
        self.set_theme("dark")

    def start(self, code):
        return self.page.evaluate("(code) => host.start(code)", code)

    def finish(self, cell):
        """Wait for a cell to end, and return what it printed or raised."""
        self.page.wait_for_function(f"() => host.cell({cell}).isDone", polling=50)
        return self.page.evaluate(f"host.cell({cell}).text").strip()

    def run(self, code):
        return self.finish(self.start(code))

    def frame(self, cell):
        return self.page.evaluate_handle(f"host.cell({cell}).frame").content_frame()

    def outputs(self, cell):
        return self.frame(cell).locator(".cell").nth(cell if self.kind == "vscode" else 0)

    def button(self, cell, name):
        return self.outputs(cell).get_by_role("button", name=name, exact=True)

    def press(self, cell, name):
        """Click an answering button until the click counts, which a card that has just moved refuses."""
        button = self.button(cell, name).first
        watch = (
            "(it) => it.addEventListener('click', (e) => (window.counted = !e.defaultPrevented))"
        )
        button.evaluate(watch)
        for _ in range(5):
            button.click()
            if self.frame(cell).evaluate("window.counted"):
                return
        raise AssertionError(f"Five clicks on {name} were refused.")

    def set_theme(self, name):
        self.page.evaluate("(it) => host.setTheme(...it)", [name, THEMES[self.kind][name]])
        for frame in self.page.frames[1:]:
            expect(frame.locator("html")).to_have_attribute("data-theme", name)

    @property
    def view(self):
        """The box in which the notebook is seen."""
        return self.page.locator("main").bounding_box()

    def scroll_by(self, pixels):
        self.page.evaluate("(pixels) => host.scrollBy(pixels)", pixels)

    def scroll_to(self, locator, below=0):
        """Put an element's top this far below the top of the view."""
        locator.wait_for()
        self.scroll_by(locator.bounding_box()["y"] - self.view["y"] - below)
