import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tabstudio.workspace.workspace import Workspace
from tests.processes import free_port, until, until_listening

PATIENCE = 180_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=PATIENCE)


class Studio:
    """The app in a browser, with the moves that an analyst makes."""

    def __init__(self, page, workspace):
        self.page, self.workspace, self.server, self.hosts = page, workspace, None, set()
        self.port, self.script = free_port(), "idle"
        page.on("websocket", self.follow)
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: self.hosts.add(urlsplit(request.url.removeprefix("blob:")).hostname))

    def start(self):
        command = [
            sys.executable,
            "-m",
            "tabstudio",
            "--no-browser",
            "--port",
            str(self.port),
            "--workspace",
            self.workspace.folder,
        ]
        self.server = subprocess.Popen(command, cwd=self.workspace.folder)
        until_listening(self.port, self.server)

    def follow(self, connection):
        """A busy server is slow to start a run that was asked for, and until it does, the page looks settled."""

        def sent(frame):
            message = BackMsg.FromString(frame)
            if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
                self.script = "asked for"

        def received(frame):
            if ForwardMsg.FromString(frame).HasField("new_session"):
                self.script = "started"

        connection.on("framesent", sent)
        connection.on("framereceived", received)

    def stop(self):
        self.server.kill()
        self.server.wait()

    def settle(self):
        self.page.wait_for_timeout(500)
        until(lambda: self.script != "asked for" or self.page.wait_for_timeout(100), "the script has started", pause=0)
        self.page.wait_for_timeout(100)
        self.page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
        self.page.wait_for_timeout(300)
        assert self.page.get_by_test_id("stException").all_inner_texts() == []

    def open(self, name=""):
        self.page.goto(f"http://127.0.0.1:{self.port}/{name}")
        self.page.wait_for_selector("h1")
        self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.settle()

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title, exact=True).click()
        self.settle()

    def see(self, text):
        expect(self.page.get_by_test_id("stMain").get_by_text(text).first).to_be_visible()
        self.settle()

    def type(self, label, text):
        field = self.page.get_by_label(label, exact=True).and_(self.page.locator("input")).first
        field.fill(str(text))
        field.press("Enter")
        self.settle()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).first.click()
        self.click(option, "option")

    def upload(self, path):
        self.page.locator("input[type=file]").last.set_input_files(path)

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).click()
        return started.value.path()

    def figure_colours(self):
        style = "all => all.map(text => `${text.style.fill} ${text.style.fillOpacity}`)"
        return set(self.page.locator(".scatterlayer .textpoint text").evaluate_all(style))

    def click_marker(self, place):
        box = self.page.locator(".scatterlayer .point").nth(place).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        self.page.wait_for_timeout(300)
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.settle()


@pytest.fixture
def studio(tmp_path):
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        browser_path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(browser_path).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium was found on PATH")
        browser = playwright.chromium.launch(executable_path=browser_path, args=QUIET)
        studio = Studio(browser.new_page(viewport={"width": 1280, "height": 1400}), Workspace(tmp_path / "workspace"))
        studio.start()
        yield studio
        studio.stop()
        for table in studio.workspace.tables.all()[0]:
            studio.workspace.delete(table.id)
        assert studio.hosts - {None} == {"127.0.0.1"}, "a page asked for something off loopback"
