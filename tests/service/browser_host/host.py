import json
import struct
import subprocess

from service.browser_host import registration
from vault import times


class Host:
    """The real host, started as a browser starts it, over pipes."""

    def __init__(self):
        registration.register()
        command = [registration.script(), registration.ORIGIN]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.frame_sizes = []

    def send(self, request):
        self.process.stdin.write(struct.pack("=I", len(request)) + request)
        self.process.stdin.flush()
        parts = []
        while not parts or parts[-1]["more"]:
            self.frame_sizes += struct.unpack("=I", self.process.stdout.read(4))
            parts.append(json.loads(self.process.stdout.read(self.frame_sizes[-1])))
        return json.loads("".join(part["part"] for part in parts))

    def ask(self, action, **fields):
        return self.send(json.dumps({"action": action, **fields}).encode())

    def __call__(self, action, **fields):
        answer = self.ask(action, **fields)
        assert "value" in answer, answer
        return answer["value"]

    def fields(self, chat, source, **more):
        body = json.dumps(chat.elements() if source == "page" else chat.record())
        known = {"site": chat.site, "url": chat.url, "title": chat.title, "source": source, "body": body}
        return known | {"taken": times.now(), "leave_out": "[data-testid=webpage-citation-pill], model-thoughts"} | more

    def capture(self, chat, source="endpoint", **more):
        return self("capture", **self.fields(chat, source, **more))["session"]

    def texts(self, session):
        return [message["text"] for message in self("read", session=session)["messages"]]
