"""Drives a headless Chromium through a pipe, with the DevTools protocol."""

import base64
import json
import os
import shutil
import subprocess

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update",
]  # fmt: skip


def every(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})]"


class Browser:
    def __init__(self, profile, width=1400, height=800):
        # Chromium does not start as root with its sandbox on.
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 < /dev/null > /dev/null 2>&1', "sh", CHROMIUM, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.received, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def close(self):
        self.process.communicate(b'{"id":1,"method":"Browser.close"}\0', timeout=30)

    def receive(self):
        while b"\0" not in self.received:
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.received += more
        message, _, self.received = self.received.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        while "id" not in (message := self.receive()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, url):
        for address in ("about:blank", url):
            self.events.clear()
            self.call("Page.navigate", url=address)
            while not self.heard("Page.loadEventFired"):
                self.events.append(self.receive())

    def evaluate(self, expression):
        """Its value, once the page has been drawn. Any error of the page's so far fails the test."""
        drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
        reply = self.call(
            "Runtime.evaluate", expression=f"{drawn}.then(() => {expression})", awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply and not self.heard("Runtime.exceptionThrown", "Log.entryAdded"), (
            reply,
            self.heard("Runtime.exceptionThrown", "Log.entryAdded"),
        )
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"{every(selector)}.map(each => each.textContent)")

    def click(self, selector, text=""):
        """With the mouse, on the first such element that holds the text."""
        found = f"{every(selector)}.find(each => each.textContent.includes({json.dumps(text)}))"
        box = self.evaluate(f"({found}.scrollIntoView({{block: 'nearest'}}), {found}.getClientRects()[0].toJSON())")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")

    def screenshot(self):
        self.evaluate("0")
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
