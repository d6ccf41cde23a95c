#!/usr/bin/env python3
"""Time the app in Chromium: each screen, a long session, search as you type, and live refresh.

app.py [SESSIONS] [--home DIR]

The default is 200,000 messages, all in one project, with no service: the app's worst case. A screen is timed in the
page, from the change of address until its data is drawn. --home keeps the vault for the next run.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import corpus
import psutil
from playwright.sync_api import Page, sync_playwright
from timing import CV, isolated

SCREENS = ["", "sessions", "timeline", "history", "recorder", "decisions", "problems", "tasks", "memory", "prepare"]
SCREENS += [
    "prepare?q=connection pool",
    *(f"vault/{tab}" for tab in ("import", "grants", "backups", "index", "settings")),
]
QUERIES = ["connection pool exhausted", "the value of this function"]
LONG_SESSION_EVENTS, ROUNDS = 5000, 5
REPLY = (
    "A **reply** with `code`, and a list:\n\n- one\n- two\n\n```python\ndef total(prices):\n    return sum(prices)\n```"
)
# Resolves once the screen has been idle for three frames, with the time until the first of them.
TIMED = """async ([hash, typed]) => {
    const start = performance.now(), frame = () => new Promise(requestAnimationFrame);
    const changed = () => new Promise((done) => addEventListener("hashchange", () => setTimeout(done), {once: true}));
    if (hash) await changed(location.hash = hash);
    else Object.assign(document.querySelector("[type=search]"), {value: typed}).dispatchEvent(new Event("input"));
    for (let quiet = 0, end = 0; ; ) {
        await frame();
        quiet = document.querySelector(".screen[aria-busy=true]") ? 0 : quiet + 1;
        if (quiet === 1) end = performance.now();
        if (quiet === 3) return [end - start, document.querySelector(".notice.bad")?.textContent];
    }
}"""

SHOWS = """async (text) => {
    while (!document.body.textContent.includes(text)) await new Promise(requestAnimationFrame);
}"""


def fill(home: Path, sessions: int) -> None:
    corpus.write(home, sessions, projects=1, root=str(home))
    (home / "proj0").mkdir()
    options = {"env": isolated(home), "cwd": home / "proj0", "check": True, "capture_output": True}
    subprocess.run([CV, "import", "--agents"], **options)
    turns = [f"/user Question {n} about the cart\n/paste {REPLY}\n/endpaste\n" for n in range(LONG_SESSION_EVENTS // 2)]
    subprocess.run([CV, "record", "--source", "long"], input="".join(turns).encode(), **options)
    entries = "".join(f"/decision Choice {n}\n/task Job {n}\n/problem Fault {n}\n" for n in range(100))
    subprocess.run([CV, "record"], input=entries.encode(), **options)


def measure(page: Page, server: psutil.Process, cv: Callable[..., str]) -> None:
    browser = page.context.new_cdp_session(page)
    browser.send("Performance.enable")

    def cpu() -> float:
        """Of the server and the page's own thread."""
        metrics = {metric["name"]: metric["value"] for metric in browser.send("Performance.getMetrics")["metrics"]}
        return sum(server.cpu_times()[:2]) + metrics["ThreadTime"]

    def timed(address: str = "", typed: str = "") -> tuple[float, float]:
        before = cpu()
        wall, failure = page.evaluate(TIMED, [address, typed])
        if failure:
            sys.exit(failure)
        return wall, (cpu() - before) * 1000

    def row(name: str, runs: list[tuple[float, float]], target: int) -> None:
        wall, used = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"{name:38} {wall:7.0f} {max(runs)[0]:7.0f} {used:11.0f} {target:7}", flush=True)

    def visits(path: str) -> list[tuple[float, float]]:
        return [(timed("#/search?away"), timed(f"#/{path}"))[1] for _ in range(ROUNDS)]

    print(f"{'ms':38} {'median':>7} {'worst':>7} {'median CPU':>11} {'target':>7}")
    start = time.perf_counter()
    page.evaluate("location.hash = '#/decisions'")
    page.wait_for_selector(".row .text:text('Choice 99')")
    shown = time.perf_counter() - start
    page.wait_for_selector(".notice", state="detached", timeout=600_000)
    print(
        f"first decisions: logged ones in {shown * 1000:.0f} ms, inferred ones in {time.perf_counter() - start:.1f} s"
    )
    for path in SCREENS:
        row(path or "home", visits(path), 500)
    long = json.loads(cv("list", "--source", "long", "--json"))[0]["id"]
    events = json.loads(cv("show", long, "--json"))["events"]
    row(f"session of {len(events):,} events", visits(f"sessions/{long}"), 500)
    row("  opened at event 4,000", visits(f"sessions/{events[4000]['id']}"), 500)
    for mode in ("", "retrieve"):
        for query in QUERIES:
            timed(f"#/search?mode={mode}&for={query}")
            row(f"{mode or 'search'}: {query}", [timed(typed=query[:n]) for n in range(1, len(query) + 1)], 100)
    timed("#/tasks")
    delays = []
    for _ in range(ROUNDS):
        cv("log", "task", text := f"Live {time.time()}")
        start = time.perf_counter()
        page.evaluate(
            SHOWS,
            text,
        )
        delays.append(((time.perf_counter() - start) * 1000, float("nan")))
    row("live refresh after cv log", delays, 1000)


def main(sessions: int, home: Path) -> None:
    if not (home / "proj0").exists():
        fill(home, sessions)
    options = {"env": isolated(home), "cwd": home / "proj0", "text": True}
    start = time.perf_counter()
    with subprocess.Popen([CV, "ui", "--no-open", "--port", "0"], stdout=subprocess.PIPE, **options) as server:
        try:
            address = server.stdout.readline().strip()
            print(f"server ready in {(time.perf_counter() - start) * 1000:.0f} ms")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1360, "height": 860})
                page.goto(address)
                page.wait_for_selector(".chart", timeout=120_000)
                print(f"first page load in {page.evaluate('performance.now()'):.0f} ms")
                process = psutil.Process(server.pid)
                measure(page, process, lambda *words: subprocess.check_output([CV, *words], **options))
                print(f"server memory {process.memory_info().rss >> 20} MB")
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sessions", type=int, nargs="?", default=5000)
    parser.add_argument("--home", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(args.sessions, (args.home or Path(scratch) / "home").resolve())
