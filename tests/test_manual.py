"""The manual is true to the program: its commands and examples run, and its links and options exist.

Each page runs from top to bottom, in a small copy of the folder that `pickglass demo` makes.
"""

import argparse
import io
import os
import re
import shlex
import shutil
import subprocess
import threading
import tomllib
from contextlib import ExitStack, chdir
from itertools import pairwise
from pathlib import Path

import pytest

from edge import cli
from edge.cameras.flaws import KINDS
from edge.config.reader import parse_config
from edge.line.messages import Outcome
from edge.runtime.unit import run_unit
from export.card.tools import missing_packages
from export.demo.samples import write_frames
from tests.boards import SIZE, running, write_unit
from tests.cards import new_ssh_key
from tests.edge.links.peers import free_port, program
from tests.export.commands.test_image import shop  # noqa: F401  (a small stand-in for Raspberry Pi OS)
from tests.files.test_videos import film

ROOT = Path(__file__).parents[1]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}

# Every command that is not run here, as a pattern for its whole line. Any other command is run, or fails the test.
NOT_RUN = {
    "sudo .*": "needs root",
    "rpi-image-gen .*": "needs an arm64 host",
    "pickglass deploy .*": "needs a Pi; test_deploy.py runs it against a server on loopback",
    r"pickglass (doctor|doctor --report \S+|password engineer)": "reads the settings that are installed on a Pi",
    r"make (demo|test|lint|pictures)|source \.venv/bin/activate": "installs this project; test_demo.py runs the demo",
    r"(\.venv/bin/)?(pytest|python -m tests\.benchmarks\.).*": "runs the tests or the benchmarks themselves",
}
TESTED_ELSEWHERE = "docs/own-models.md"  # by tests/export/test_api.py
OF_OTHER_PROGRAMS = {"--system-site-packages", "--signal", "--uninstall", "--help"}
OUTPUTS = {"-o", "--report", "--csv", "--overlays", "--save", "--onnx"}
OUTCOMES_IN_A_RUN = 40
_FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def blocks(page):
    """The language and the text of each block of code. An indented block holds commands."""
    fenced = _FENCE.findall(PAGES[page])
    return fenced + [("sh", text) for text in re.findall(r"\n\n((?:    .*\n)+)", prose(page))]


def prose(page):
    return _FENCE.sub("", PAGES[page])


def commands(text):
    return [words for line in text.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def is_run(words):
    return not any(re.fullmatch(pattern, " ".join(words)) for pattern in NOT_RUN)


def all_commands(page):
    return [words for language, text in blocks(page) if language == "sh" for words in commands(text)]


@pytest.fixture(scope="module")
def parsers():
    made = {name: argparse.ArgumentParser() for name in (*cli.BOARD_COMMANDS, *cli._workstation_commands())}
    for name, parser in made.items():
        cli._load(name).configure(parser)
    return made


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What the demo leaves, with fewer and smaller frames; and two videos."""
    folder = tmp_path_factory.mktemp("manual")
    write_frames(folder / "frames", 10, KINDS, 1, SIZE)
    write_frames(folder / "test-frames", 3, KINDS, 1, SIZE, seed=1)
    film(folder / "good-run.mp4", 24)
    film(folder / "night-run.mp4", 6, seed=1, holed=[3])
    camera = f'{{ kind = "simulated", fps = 30, size = {list(SIZE)}, timeout_ms = 20000 }}'
    write_unit(folder, recipe='"cloth.recipe"', camera=camera)
    assert cli.main(["teach", str(folder / "frames/good"), "-o", str(folder / "cloth.recipe")]) == 0
    return folder


def run_briefly(config, seconds, *, observer, **options):
    """As if the reader pressed Ctrl-C after a few frames."""
    stop, outcomes = threading.Event(), []

    def observe(report):
        observer(report)
        outcomes.extend([report] * (isinstance(report, Outcome) and report.reason in (None, "defect")))
        if len(outcomes) >= OUTCOMES_IN_A_RUN:
            stop.set()

    result = run_unit(config, 120, stop=stop, observer=observe, **options)
    assert result.status.counts.outcomes
    return result


class ManualReader:
    """Types a page's commands, and has at hand what the page tells a reader to get."""

    def __init__(self, home, request, cleanup):
        self._home, self._request, self._cleanup = home, request, cleanup
        self._names, self._modbus_port = {}, None

    def follow(self, language, text):
        if language == "python":
            exec(text, self._names)
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
            Path(name[1]).write_text(text)
        elif language == "sh":
            for words in filter(is_run, commands(text)):
                typed = {"cd": self._cd, "pickglass": self._pickglass, "mbpoll": self._mbpoll}.get(words[0])
                assert typed, f"teach this test to run `{shlex.join(words)}`"
                typed([os.path.expanduser(word) for word in words[1:]])  # noqa: PTH111

    def _cd(self, words):
        os.chdir(self._home / words[0])

    def _pickglass(self, words):
        may_reject = words[0] == "inspect" or "--min-caught" in words
        with chdir(self._folder_for_a_card() if words[0] == "image" else "."):
            assert cli.main(words) in ((0, 1) if may_reject else (0,)), words
            for option, value in pairwise(words):
                assert option not in OUTPUTS or Path(value).exists(), words

    def _folder_for_a_card(self):
        """With a stand-in for Raspberry Pi OS, a Pi's settings, a recipe and an ssh key."""
        if missing_packages() or not shutil.which("apt-ftparchive"):
            pytest.skip("`image` needs Debian's tools")
        with (self._home / "raspios-lite.img.xz").open("wb") as file:
            subprocess.run(["xz", "-0c", self._request.getfixturevalue("shop") / "base.img"], stdout=file, check=True)
        for file in (ROOT / "firmware_config/unit.toml", "cloth.recipe"):
            shutil.copy(file, self._home)
        (self._home / ".ssh").mkdir()
        new_ssh_key(self._home / ".ssh/id_ed25519")
        return self._home

    def _mbpoll(self, words):
        """Against a unit of the test's own, on a free port."""
        mbpoll = program("mbpoll", "mbpoll")
        if not self._modbus_port:
            self._modbus_port = port = free_port()
            link = {"modbus": f"{{ port = {port}, control = true }}", "trigger": '{ source = "software" }'}
            self._cleanup.enter_context(running(write_unit(Path.cwd(), recipe='"cloth.recipe"', **link), "ready"))
        assert "127.0.0.1" in words and words[words.index("-p") + 1] == "5020"
        words = [str(self._modbus_port) if word == "5020" else word for word in words]
        subprocess.run([mbpoll, "-o", "10", *words], check=True)


def has_examples(page):
    return any(map(is_run, all_commands(page))) or "```python" in PAGES[page]


@pytest.mark.parametrize("page", sorted(page for page in PAGES if has_examples(page) and page != TESTED_ELSEWHERE))
def test_a_page_runs_as_written(page, demo, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "pickglass-demo"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PICKGLASS_MODELS", str(tmp_path))  # no example may need a download
    monkeypatch.setattr("sys.stdin", io.StringIO("first password\nsecond password\n"))
    monkeypatch.setattr("edge.commands.run.run_unit", run_briefly)
    monkeypatch.setattr("edge.line.trial.MIN_FRAMES", OUTCOMES_IN_A_RUN // 2)
    monkeypatch.setattr("edge.cameras.sampling._PAUSE_S", 0)
    with ExitStack() as cleanup:
        reader = ManualReader(tmp_path, request, cleanup)
        for language, text in blocks(page):
            reader.follow(language, text)


def test_commands_that_are_not_run_are_well_formed(parsers):
    skipped = [words for page in PAGES for words in all_commands(page) if not is_run(words)]
    assert all(any(re.fullmatch(pattern, " ".join(words)) for words in skipped) for pattern in NOT_RUN)
    for words in skipped:
        if words[0] == "pickglass":
            parsers[words[1]].parse_args(words[2:])
        elif words[0] == "make":
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
        assert all((ROOT / word).exists() for word in words if word.startswith(("tests/", "firmware_config/"))), words


def test_each_block_of_code_is_of_a_known_language_and_settings_load():
    for page in PAGES:
        for language, text in blocks(page):
            assert language in ("sh", "python", "toml", "csv", "text"), (page, text)
            assert language == "sh" or not re.search(r"(?m)^pickglass \w", text), (page, text)
            if language == "toml":
                parse_config(tomllib.loads(text), ROOT, page)


def test_commands_and_options_in_the_text_exist(parsers):
    options = {name: set(parser._option_string_actions) for name, parser in parsers.items()}
    anywhere = OF_OTHER_PROGRAMS.union(*options.values())
    for page in PAGES.keys() - {"docs/performance.md", "docs/papers.md"}:  # the benchmarks have options of their own
        for span in re.findall(r"`([^`]+)`", prose(page)):
            name = re.match(r"(pickglass )?([a-z]*)", span)
            assert not (name[1] and name[2]) or name[2] in options, (page, span)
            assert set(re.findall(r"(?<!\S)--[a-z-]+", span)) <= options.get(name[2], anywhere), (page, span)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_leads_to_every_page():
    broken, indexed = [], {"README.md"}
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = os.path.normpath(Path(page).parent / file) if file else page
            if not (ROOT / target).exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {file}#{anchor}")
            indexed |= {target} if page == "README.md" else set()
    assert not broken
    assert set(PAGES) <= indexed
