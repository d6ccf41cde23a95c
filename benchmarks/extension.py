#!/usr/bin/env python3
"""Time capturing a long chat in Chromium, from the click to the panel's word that it is stored.

extension.py [MESSAGES]

Each round is a new chat and starts a new host. The target for 2,000 messages is two seconds.
Needs `chromium`, and `npm install` in the repository.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.timing import isolated
from service.browser_host import registration
from tests.extension.chromium import Browser, bundled_editors
from tests.extension.stand_ins import RECORDS, Chat

ROUNDS = 3
WORDS = ["the", "ledger", "keeps", "each", "refund", "in", "`cents`,", "so", "exports", "round", "only", "once."]
# By the panel's own clock, which leaves the driver out.
CAPTURE = """() => new Promise((resolve) => {
  const [status, start] = [document.querySelector("#status"), performance.now()];
  const look = () => status.className !== "busy" && resolve([performance.now() - start, status.textContent]);
  new MutationObserver(look).observe(status, { childList: true });
  document.querySelector("#tab .primary").click();
})"""


def main(messages: str = "2000") -> None:
    count, editors, chance = int(messages), bundled_editors(), random.Random(1)
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ.clear()
        os.environ.update(isolated(Path(home)))
        Path(home, ".config", "chromium").mkdir(parents=True)
        registration.register()
        browser = Browser(playwright, home, editors)
        browser.allow(*RECORDS, "gemini")
        for site in (*RECORDS, "gemini"):
            first, again = [], []
            for number in range(ROUNDS):
                turns = [" ".join([f"{n}:", *chance.choices(WORDS, k=200 if n % 2 else 30)]) for n in range(count)]
                shown = 20 if site in RECORDS else count
                page = browser.open(Chat(site, turns, f"chat{number}", f"{site.upper()} {number}", shown))
                end_hosts()
                page.wait_for_timeout(2000)  # a page that has only just changed is waited for
                first.append(timed(browser, f"Captured {count:,} messages"))
                time.sleep(1)  # the panel's library indexes the chat
                again.append(timed(browser, "none of them new"))
                page.close()
            medians = [
                "{:5.0f} ms ({:5.0f} ms CPU)".format(*map(statistics.median, zip(*rounds, strict=True)))
                for rounds in (first, again)
            ]
            source = "endpoint" if site in RECORDS else "page"
            print(f"{site:10} {source:8} {count:,} messages: {medians[0]}, and again {medians[1]}", flush=True)
        browser.close()


def timed(browser: Browser, expected: str) -> tuple[float, float]:
    before = cpu_seconds()
    milliseconds, said = browser.panel.evaluate(CAPTURE)
    if expected not in said:
        sys.exit(f"The panel said: {said}")
    return milliseconds, 1000 * sum(used - before.get(pid, 0) for pid, used in cpu_seconds().items())


def cpu_seconds() -> dict[int, float]:
    """Of the browser, the host and the driver."""
    used = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used[process.pid] = sum(process.cpu_times()[:2])
    return used


def end_hosts() -> None:
    hosts = [each for each in psutil.Process().children(recursive=True) if is_host(each)]
    for host in hosts:
        host.terminate()
    psutil.wait_procs(hosts)
    time.sleep(0.3)  # for the extension to hear of it


def is_host(process: psutil.Process) -> bool:
    try:
        return "service.browser_host" in process.cmdline()
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    main(*sys.argv[1:])
