"""Opens reports in Chromium. Usage: browser_test.py PATH/TO/retrodict"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from browser import Browser

# The texts of a figure that stick out of it or run into each other.
COLLISIONS = """[...document.querySelectorAll("figure > svg")].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")]
    .map(t => [t.textContent, t.getBoundingClientRect()]);
  return texts.flatMap(([text, a], i) => [
    ...(a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 ||
        a.bottom > frame.bottom + 1 ? [`${text} is cut off`] : []),
    ...texts.slice(0, i)
      .filter(([, b]) => a.left < b.right - 1 && b.left < a.right - 1 &&
                         a.top < b.bottom - 2 && b.top < a.bottom - 2)
      .map(([other]) => `${text} overlaps ${other}`)]);
})"""

LINE = """
[data]
x = [1, 2, 3, 4, 5]
y = [1.1, 1.9, 3.2, 3.9, 5.3]
[likelihood]
y = "normal(a + b * x, s)"
[prior]
a = "cauchy(0, 1)"
"""
HOSTILE = "<img src='https://example.invalid/a.png'></svg><script>console.error(1)</script>"
CASES = {
    "one parameter, tuned": (
        LINE + "b = 1\ns = { tune = [0.01, 10] }",
        {"evidence-tuned", "prior-and-posterior", "fit-1"},
    ),
    "sixteen candidates": (
        LINE
        + "b = 'normal(m, w)'\ns = 'half_normal(1)'\n"
        + "m = { each = [0, 1, 2, 3] }\nw = { each = [0.1, 1, 10, 100] }\n[predict]\nx = [8]",
        {"beliefs", "evidence-each", "prior-and-posterior", "corner", "fit-1"},
    ),
    "hostile names": (
        f'title = "{HOSTILE}"{LINE}s = 0.2\n[candidates."{HOSTILE}"]\nb = 1\n'
        + "[candidates.other]\nb = 'normal(0, 1)'",
        {"beliefs", "prior-and-posterior", "fit-1"},
    ),
    "eight parameters by chains": (
        "[data]\ny = [1e-9, 2e-9, 3e-9, 0, 5e-9, 1e-9, -4e-9, 1e-8]\n[likelihood]\n"
        "y = 'normal(u, 1e-9)'\n[prior]\nu = { dist = 'normal(0, 1e-8)', size = 8 }\n"
        "[run]\nmethod = 'nuts'",
        {"vector-1", "corner", "fit-1", "chains"},
    ),
    "a hundred parameters": (
        f"[data]\ny = {[i % 7 / 7 for i in range(100)]}\n[likelihood]\ny = 'normal(u, 1)'\n"
        "[prior]\nu = { dist = 'normal(0, 1)', size = 100 }\n[run]\nmethod = 'laplace'",
        {"vector-1", "fit-1"},
    ),
}


class Reports(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.browser = Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)

    def open_report(self, case):
        problem = self.folder / f"{case}.toml"
        problem.write_text(CASES[case][0])
        run = subprocess.run([PROGRAM, "run", problem, "--threads", "1"], capture_output=True)
        self.assertIn(run.returncode, (0, 3), run.stderr)
        self.browser.open(problem.with_suffix(".results") / "report.html")

    def test_figures_are_there_and_legible_and_nothing_is_fetched(self):
        for case, (_, figures) in CASES.items():
            with self.subTest(case):
                self.open_report(case)
                found = self.browser.evaluate(
                    "[...document.querySelectorAll('figure')].map(f => f.id)"
                )
                self.assertLessEqual(figures, set(found))
                self.assertEqual(self.browser.evaluate(COLLISIONS), [])
                for noise in (
                    "Log.entryAdded",
                    "Runtime.consoleAPICalled",
                    "Runtime.exceptionThrown",
                ):
                    self.assertEqual(self.browser.seen(noise), [])
                urls = [
                    sent["request"]["url"]
                    for sent in self.browser.seen("Network.requestWillBeSent")
                ]
                self.assertEqual(len([url for url in urls if not url.startswith("data:")]), 1, urls)

    def test_a_figure_saves_as_svg(self):
        self.open_report("hostile names")
        self.browser.call(
            "Browser.setDownloadBehavior",
            behavior="allow",
            downloadPath=str(self.folder),
            eventsEnabled=True,
        )
        self.browser.evaluate("document.querySelector('#beliefs button').click()")
        while all(
            step["state"] == "inProgress" for step in self.browser.seen("Browser.downloadProgress")
        ):
            self.browser.receive()
        saved = ElementTree.parse(self.folder / "beliefs.svg").getroot()
        self.assertEqual(saved.tag, "{http://www.w3.org/2000/svg}svg")
        self.assertIn("other", saved.itertext())

    def test_the_dark_theme_is_for_screens_alone(self):
        self.open_report("one parameter, tuned")
        dark = [{"name": "prefers-color-scheme", "value": "dark"}]
        for media, ink in (("screen", "rgb(230, 230, 230)"), ("print", "rgb(34, 34, 34)")):
            self.browser.call("Emulation.setEmulatedMedia", media=media, features=dark)
            self.assertEqual(
                self.browser.evaluate("getComputedStyle(document.querySelector('text')).fill"), ink
            )
        self.browser.call("Emulation.setEmulatedMedia", media="", features=[])


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
