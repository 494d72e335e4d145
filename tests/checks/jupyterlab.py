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

from playwright.sync_api import Page, expect, sync_playwright

from survivorship.teaching.handout import write_course

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Every cell is then in the page, and not only those on screen.
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


@contextmanager
def server(home: Path) -> Iterator[str]:
    """Serve a learner's copy, with Jupyter's state under `home`, and yield chapter 2's URL."""
    write_course(home / "course", solutions=False)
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
            yield f"{wait_for_url(home, process)}lab/tree/02-the-ledger.ipynb?token={token}"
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


def work(page: Page) -> None:
    expect(page.get_by_role("heading", name="2. The ledger")).to_be_visible()
    expect(page.get_by_text("| Idle")).to_be_visible()
    expect(page.locator(".jp-OutputArea-output")).to_have_count(0)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    expect(page.get_by_text("Not answered yet")).to_have_count(3)
    print("The learner's copy opens, and runs with its answers blank.")

    cell = page.locator(".jp-CodeCell", has_text='check("2.1"')
    for answer, reply in (("0.9", "Not yet. The four runs are open now"), ("1.0", "Right.")):
        cell.locator(".cm-line").first.click()
        for key in ("Home", "Shift+End"):
            page.keyboard.press(key)
        page.keyboard.insert_text(f"new_naive = {answer}")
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
        page.goto(address)
        try:
            work(page)
        finally:
            if screenshot:
                page.screenshot(path=screenshot)
        # A data: URL has no host.
        hosts = {urlsplit(url).hostname for url in urls} - {None}
        assert hosts == {"127.0.0.1"}, hosts
        print("The page made no request beyond loopback.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
