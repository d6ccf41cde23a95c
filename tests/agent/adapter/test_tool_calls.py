"""Tool calls become events."""

import pytest

from agent.adapter.tool_calls import Call, shell_report
from vault import times


@pytest.mark.parametrize(
    ("report", "outcome"),
    [
        ("Output: Exit Code: 7\nProcess Group PGID: 1", ("Exit Code: 7", 0)),
        ("Output: a\nError: b\nExit Code: 2\nProcess Group PGID: 1", ("a\nError: b", 2)),
        ("Command: x\nDirectory: y\nOutput: a\nError: (none)\nExit Code: 0\nSignal: 0", ("a", 0)),
        ("Output: (empty)\nSignal: 9", ("", None)),
        ("Command was cancelled.", ("Command was cancelled.", None)),
    ],
)
def test_shell_reports(report, outcome):
    assert shell_report(report) == outcome


def test_a_patch_is_an_edit_of_each_file():
    patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n@@\n-2\n+3\n*** End Patch"
    events = Call("id", "apply_patch", {"patchText": patch}).events(times.now())
    assert [(event.data["path"], event.text) for event in events] == [("a", "+1"), ("b", "@@\n-2\n+3")]


def test_an_answer_keeps_its_question():
    call = Call("id", "ask_user", {"question": "Drop the table?"})
    call.result = "User responded: no"
    answer = call.events(times.now())[-1]
    assert (answer.type, answer.text) == ("user", "Drop the table? → no")
