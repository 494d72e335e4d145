"""Work through the learner's copy in a real JupyterLab, on loopback.

    python tests/checks/jupyterlab.py [SCREENSHOT]

It needs the `course` extra, playwright, and `chromium` on the PATH.
"""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Locator, Page, expect, sync_playwright

from survivorship.teaching.handout import write_course

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Every cell is then in the page, and not only those on screen.
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}
AMBIGUOUS_EXPORT = """status,started_at,ended_at
succeeded,03/04/2026 10:00,03/04/2026 10:05
failed,03/04/2026 10:01,03/04/2026 10:03
"""


@contextmanager
def server(home: Path) -> Iterator[str]:
    """Serve a learner's copy, with Jupyter's state under `home`, and yield its URL."""
    write_course(home / "course", solutions=False)
    (home / "course" / "mine.csv").write_text(AMBIGUOUS_EXPORT)
    for name, values in SETTINGS.items():
        path = home / "config" / "lab" / "user-settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    token = secrets.token_hex()
    folders = {
        f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ("config", "data", "runtime")
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--log-level=ERROR",
        "--LabApp.log_level=ERROR",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options, str(home / "course")]
    with subprocess.Popen(command, env=os.environ | folders | {"JUPYTER_TOKEN": token}) as process:
        try:
            yield f"{wait_for_url(home, process)}lab?token={token}"
        finally:
            process.terminate()


def wait_for_url(home: Path, process: subprocess.Popen) -> str:
    """The server picks a free port, and writes its URL to a file once it is listening."""
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        for path in home.glob("runtime/jpserver-*.json"):
            details = path.read_text()
            if details:
                return json.loads(details)["url"]
        time.sleep(0.2)
    sys.exit("JupyterLab did not start.")


def open_chapter(page: Page, address: str, name: str) -> None:
    """Open one notebook alone, and wait for its kernel."""
    page.goto(address.replace("lab?", f"lab/tree/{name}.ipynb?reset&"))
    expect(page.locator(".jp-Notebook h1")).to_be_visible()
    expect(page.get_by_text("| Idle")).to_be_visible()


def choose(page: Page, menu: str, item: str) -> None:
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def retype(page: Page, line: Locator, code: str) -> None:
    line.click()
    for key in ("End", "Shift+Home"):
        page.keyboard.press(key)
    page.keyboard.insert_text(code)


def work_through_the_ledger(page: Page, address: str) -> None:
    open_chapter(page, address, "02-the-ledger")
    expect(page.locator(".jp-OutputArea-output")).to_have_count(0)
    choose(page, "Run", "Run All Cells")
    expect(page.get_by_text("Not answered yet")).to_have_count(3)
    print("The learner's copy opens, and runs with its answers blank.")

    cell = page.locator(".jp-CodeCell", has_text='check("2.1"')
    for answer, reply in (("90", "Not yet. The four runs are open now"), ('"100%"', "Right.")):
        retype(page, cell.locator(".cm-line").first, f"new_naive = {answer}")
        page.keyboard.press("Control+Enter")
        expect(cell.locator(".jp-OutputArea")).to_contain_text(reply)
    print("An exercise check answers a wrong try and a right one.")

    picture = page.locator("img.widget-image")
    before = picture.screenshot()
    address = picture.get_attribute("src")
    page.locator(".noUi-base").click()
    expect(picture).not_to_have_attribute("src", address)
    picture.evaluate("image => image.decode()")
    assert picture.screenshot() != before
    print("The slider moves its figure.")


def reopen_the_ledger(page: Page, address: str) -> None:
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saving completed")).to_be_visible()
    choose(page, "Kernel", "Shut Down Kernel")
    expect(page.get_by_text("No Kernel").first).to_be_visible()
    open_chapter(page, address, "02-the-ledger")

    broken_slider = page.locator(".jp-OutputArea", has_text="Error displaying widget")
    expect(broken_slider).to_be_visible()
    choose(page, "Run", "Run All Cells")
    expect(page.locator(".noUi-base")).to_be_visible()
    expect(broken_slider).to_have_count(0)
    print("In a reopened chapter, Run All Cells brings the slider back.")


def read_an_export(page: Page, address: str) -> None:
    open_chapter(page, address, "08-your-own-export")
    retype(page, page.locator(".cm-line", has_text="SOURCE = None"), 'SOURCE = "mine.csv"')
    choose(page, "Run", "Run All Cells")
    error = page.locator(".jp-OutputArea", has_text="InputError")
    expect(error).to_contain_text("day_first=")
    assert len(error.inner_text().strip().splitlines()) <= 3

    retype(page, page.locator(".cm-line", has_text="day_first=None"), "day_first=True,")
    choose(page, "Run", "Run All Cells")
    expect(page.get_by_text("Not answered yet")).to_have_count(2)
    expect(error).to_have_count(0)
    print("Chapter 8 gives a short error, and the setting that it names cures it.")


def main(screenshot: str | None = None) -> None:
    expect.set_options(timeout=60_000)
    with (
        tempfile.TemporaryDirectory() as home,
        server(Path(home)) as address,
        sync_playwright() as tool,
    ):
        browser = tool.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1100})
        urls = []
        page.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        try:
            work_through_the_ledger(page, address)
            reopen_the_ledger(page, address)
            read_an_export(page, address)
        finally:
            if screenshot:
                page.screenshot(path=screenshot)
        # A data: URL has no host.
        hosts = {urlsplit(url).hostname for url in urls} - {None}
        assert hosts == {"127.0.0.1"}, hosts
        print("The page made no request beyond loopback.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
