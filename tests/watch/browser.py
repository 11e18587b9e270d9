"""Drives a headless Chromium through its DevTools pipe, which needs no library and no port."""

import base64
import json
import os
import select
import subprocess

from driver import PATIENCE, wait_for
from needs import need_program

# An address that exists only in a test's own network namespace.
SECURED_HOST = "10.77.0.1"
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--no-first-run",
    # The sandbox refuses root, and the only pages are our own.
    "--no-sandbox",
    # Nothing leaves this machine.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE {SECURED_HOST}",
]


class Browser:
    """One tab. `requests` holds every URL that it asked for, and `errors` its console's."""

    def __init__(self, folder):
        # Chromium reads commands from descriptor 3, and answers on 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        command = [need_program("chromium"), *FLAGS, f"--user-data-dir={folder}", "about:blank"]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                redirect + command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        self.unread = b""
        self.calls = 0
        self.tab = {}
        self.requests, self.errors = [], []

    def new_tab(self):
        """Closes the one before."""
        if self.tab:
            self.tab = {}
            self.call("Target.closeTarget", targetId=self.target)
        self.target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.tab = self.call("Target.attachToTarget", targetId=self.target, flatten=True)
        self.requests, self.errors = [], []
        for domain in ("Log", "Network", "Runtime"):
            self.call(f"{domain}.enable")
        self.resize(1360, 900)

    def close(self):
        """Chromium exits when its pipe closes."""
        try:
            self.process.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters} | self.tab
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            if message.get("sessionId") == self.tab.get("sessionId"):
                self.note(message.get("method"), message.get("params"))
        assert "error" not in message, message
        return message["result"]

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, "Chromium has exited"
            self.unread += data
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def note(self, event, details):
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event == "Runtime.exceptionThrown":
            self.errors.append(details["exceptionDetails"])
        elif event == "Log.entryAdded":
            entry = details["entry"]
            # Some tests take the server away, so a broken connection is no fault of the page.
            if entry["level"] == "error" and "net::ERR_" not in entry["text"]:
                self.errors.append(entry)

    def open(self, url):
        """Returns once the page has shown a run."""
        assert "errorText" not in self.call("Page.navigate", url=url)
        wait_for(lambda: self.texts("h1") or self.errors)
        assert self.errors == []

    def evaluate(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each element `e` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def rows(self, selector):
        cells = "[...e.cells].map((cell) => cell.innerText.replaceAll('\\n', ' ').trim())"
        return self.each(f"{selector} tbody tr", cells)

    def point_at(self, selector, across=0.5):
        """Moves the mouse to that share of the way across the one element that matches."""
        [box] = self.each(
            selector, "(e.scrollIntoView({block: 'center'}), e.getBoundingClientRect().toJSON())"
        )
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector):
        place = self.point_at(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
