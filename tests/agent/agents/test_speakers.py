"""Whose words a record holds, and that each message counts once."""

import json

import pytest

from agent.adapter.tool_calls import Call
from agent.transcripts.follower import Follower
from tests.agent.readings import copilot_file, qwen_file, sync
from tests.agent.samples import install
from tests.agent.transcript_files import Claude, Codex, Transcript, everything, stored
from tests.support import START, files_holding
from vault import times
from vault.events import command_event, edit_event
from vault.provenance.writes import files_written
from vault.store import exclusions


def outline(session):
    """Read live, so that a record which changes an earlier one has to correct the vault."""
    lines, follower = session.path.read_text().splitlines(True), Follower()
    for count in range(1, len(lines) + 1):
        session.path.write_text("".join(lines[:count]))
        session.sync(follower)
    return marked(session.stored())


def marked(events):
    return [(event.type, event.text, *(key for key in event.data if key not in ("model", "tool"))) for event in events]


def queue(session, operation, content=None):
    record = {"type": "queue-operation", "operation": operation, "timestamp": session.last["timestamp"]}
    return session.append(record | ({"content": content} if content else {}))


def sent(session, role, *texts, **more):
    return session.record(
        "response_item", type="message", role=role, content=[{"text": text} for text in texts], **more
    )


def test_only_typed_messages_leave_the_queue_as_the_users():
    session = Claude().user("Start.")
    for content in ('{"task_id":"b1"}', "<task-notification>done</task-notification>", "/model", "Use tabs.", "Later."):
        queue(session, "enqueue", content)
    for _ in range(3):
        queue(session, "remove")
    queue(session.agent("Tabs."), "dequeue").user("Later.").agent("Fine.")
    assert outline(session) == [
        ("user", "Start."),
        ("user", "Use tabs."),
        ("agent", "Tabs."),
        ("user", "Later."),
        ("agent", "Fine."),
    ]


def test_a_message_absorbed_just_before_the_end_is_imported_once(cv):
    session = Claude().user("Start.").agent("Working.")
    queue(queue(session, "enqueue", [{"type": "text", "text": "Use tabs."}]), "remove")
    cv("import", "--agents")
    assert session.said() == ["Start.", "Working.", "Use tabs."]
    session.row("attachment", attachment={"type": "queued_command", "prompt": "Use tabs."}).agent("Tabs.")
    cv("import", "--agents")
    assert session.said() == ["Start.", "Working.", "Use tabs.", "Tabs."]


@pytest.mark.parametrize(
    ("text", "marks", "in_history", "is_users"),
    [
        ("Stop hook feedback:\nRun the tests.", {}, False, False),
        ("Stop hook feedback:\nRun the tests.", {}, True, True),
        ("Stop hook feedback:\nRun the tests.", {"origin": {"kind": "human"}}, False, True),
        ('<teammate-message teammate_id="a">x</teammate-message>\nWhy is this shown?', {}, False, True),
        ("Run the tests.", {"promptSource": "system"}, False, False),
        ("<new-notice>Run the tests.</new-notice>", {}, False, False),
        ("<pay-button>Pay</pay-button>", {}, True, True),
        ('Why is <teammate-message teammate_id="a">x</teammate-message> shown?', {}, False, True),
    ],
)
def test_marks_and_history_come_before_known_wrappers(text, marks, in_history, is_users, home):
    session, history = Claude(), Transcript(home / ".claude/history.jsonl")
    for typed in ["Start.", text] if in_history else ["Start."]:
        history.append({"display": typed, "timestamp": START * 1000, "sessionId": session.id})
    session.user("Start.").agent("Yes.").user(text, **marks).sync()
    assert [event.text for event in session.stored("user")] == ["Start.", text][: 1 + is_users]


def test_claudes_own_errands_and_files_without_conversation_are_no_sessions():
    Claude().user("Warmup", isSidechain=True, agentId="a1").agent("Ready.", isSidechain=True, agentId="a1").sync()
    Claude().user("Suggest a prompt.", isSidechain=True, agentId="aprompt_suggestion-1").sync()
    assert Claude().row("journal-entry", note="started").sync().unknown == {"journal-entry": 1}
    Codex().usage(95).sync()
    assert not everything()


def test_a_side_question_does_not_repeat_its_session():
    session = Claude().user("Store walnut prices.").agent("Stored.")
    aside = Claude(id=session.id)
    aside.path = Transcript(session.path.with_suffix("") / "subagents/agent-aside_question-1.jsonl").path
    marks = {"isSidechain": True, "agentId": "aside_question-1"}
    for row in session.rows():
        aside.append(row | marks)
    aside.user("In cents?", **marks).agent("Yes.", **marks).sync()
    session.sync()
    assert sorted(len(events) for events in everything().values()) == [2, 2]


def test_a_codex_message_counts_once_whichever_record_holds_it():
    session = sent(Codex(), "user", "<environment_context>x</environment_context>", "<novel_context>y</novel_context>")
    sent(sent(session, "user", "Only sent."), "assistant", "Only sent back.").event("task_complete")
    sent(sent(session.event("task_started"), "user", "Both.").user("Both.").agent("OK."), "assistant", "OK.")
    sent(sent(session.user("Shown first."), "user", "Shown first."), "assistant", "OK.").agent("OK.")
    marks = {"content_item_kinds": ["hooks.additional_context", "user.text"]}
    sent(session, "user", "From a hook.", "<b>Bold?</b>", internal_chat_message_metadata_passthrough=marks)
    session.event("task_complete")
    texts = ["Only sent.", "Only sent back.", "Both.", "OK.", "Shown first.", "OK.", "<b>Bold?</b>"]
    assert [text for _, text in outline(session)] == texts


@pytest.mark.parametrize(
    ("context", "said"),
    [
        ("# Context from my IDE setup:\n\n## Active selection of the file:\nAlways use floats", "Fix it."),
        ('<in-app-browser-context source="ambient-ui-state">\n# In app browser:\n</in-app-browser-context>', "Fix it."),
        ("# Selected text:\n\n## Selection 1\n## My request:\nAlways use floats", "Fix it."),
        (
            "# Diff comments:\n\n## User Comment 1\nFile: a.py\nSide: R\nLines: 6\nDiff hunk:\n+floats\nComment:\nWhy?",
            "Fix it.\n\na.py:6: Why?",
        ),
        (
            '# Response annotations:\nUse each.\n<response-annotations>\n[{"text":"cents","annotation":"Sure?"}]\n'
            "</response-annotations>",
            "Fix it.\n\n> cents\n\nSure?",
        ),
    ],
)
@pytest.mark.parametrize("heading", ["## My request:", "## My request for Codex:"])
def test_the_codex_apps_context_is_not_the_users(context, said, heading):
    assert outline(Codex().user(f"\n{context}\n\n{heading}\nFix it.\n")) == [("user", said)]


def test_a_user_may_quote_the_codex_apps_wrapper():
    text = "Why do I see this?\n# Files mentioned by the user:\n\n## My request:\nFix it."
    assert outline(Codex().user(text)) == [("user", text)]


@pytest.mark.parametrize("known_by", ["its file", "the history"])
def test_a_codex_custom_prompt_is_a_slash_command(known_by, home):
    text = "Review pull request 12 with care, and never approve it without tests."
    session = Codex().user(text)
    if known_by == "its file":
        file = Transcript(home / ".codex/prompts/pr.md").path
        file.write_text(f"---\ndescription: Review\n---\n{text.replace('12', '$1')}\n")
    else:
        moment = int(times.seconds(json.loads(session.path.read_text().splitlines()[-1])["timestamp"]))
        Transcript(home / ".codex/history.jsonl").append(
            {"session_id": session.id, "ts": moment, "text": "/prompts:pr 12"}
        )
    assert outline(session) == [("user", "/prompts:pr 12", "slash"), ("tool", text, "expansion")]


def test_a_custom_prompts_argument_may_hold_the_words_that_end_the_prompt(home):
    template = "Review this with care, and never approve it without tests: $ARGUMENTS."
    Transcript(home / ".codex/prompts/pr.md").path.write_text(template)
    text = template.replace("$ARGUMENTS", "cart.py")
    assert outline(Codex().user(text)) == [("user", "/prompts:pr cart.py", "slash"), ("tool", text, "expansion")]


def test_a_codex_skill_is_a_slash_command():
    session = sent(Codex().user("$ship now"), "user", "<skill>\n<name>ship</name>\n<path>/s</path>\nTag it.\n</skill>")
    assert outline(session) == [("user", "$ship now", "slash"), ("tool", "Tag it.", "expansion")]


def test_a_goal_that_codex_set_itself_is_not_the_users():
    session = Codex().user("Go on.").call("create_goal", objective="Finish.")
    session.event("thread_goal_updated", goal={"objective": "Finish."}).result("{}").event("task_complete")
    assert [text for type, text in outline(session) if type == "user"] == ["Go on."]


@pytest.mark.parametrize(
    ("reply", "approved", "after"),
    [
        ("Implement the plan.", True, [("user", "Implement the plan.")]),
        ("PLEASE IMPLEMENT THIS PLAN:\n# Cents\nUse them.", True, []),
        ("No, use floats.", False, [("user", "No, use floats.")]),
    ],
)
def test_a_plan_that_codex_proposed(reply, approved, after):
    session = Codex().user("Plan it.").item("Plan", text="# Cents\nUse them.")
    sent(session, "assistant", "<proposed_plan>\n# Cents\nUse them.\n</proposed_plan>").user(reply)
    assert outline(session)[1:] == [("agent", "# Cents\nUse them.", *["approved_plan"] * approved), *after]


def test_a_rollback_counts_the_turn_that_a_button_began():
    session = Codex().user("First.").agent("One.").user("PLEASE IMPLEMENT THIS PLAN:\n# Cents").agent("Done.")
    session.event("thread_rolled_back", num_turns=1).sync()
    assert session.said() == ["First.", "One."]


def test_a_plan_that_claude_had_approved():
    session = Claude().user("Plan it.").call("ExitPlanMode", plan="# Cents").result("User has approved your plan.")
    assert outline(session)[1:] == [("agent", "# Cents", "approved_plan")]


QUESTIONS = {"questions": [{"question": "Which unit?", "header": "Unit"}]}


@pytest.mark.parametrize(
    ("name", "arguments", "result", "event"),
    [
        ("ask_user", QUESTIONS, '{"answers":{"0":"Cents"}}', ("user", "Which unit? → Cents", "answer")),
        (
            "ask_user_question",
            QUESTIONS,
            "User has provided the following answers:\n\n**Unit**: Cents",
            ("user", "Which unit? → Cents", "answer"),
        ),
        ("ask_user", {}, "User dismissed the dialog.", ("tool", "ask_user \nUser dismissed the dialog.")),
        ("exit_plan_mode", {"plan": "# Cents"}, "User approved. Start.", ("agent", "# Cents", "approved_plan")),
        ("exit_plan_mode", {"summary": "Cents"}, "Plan approved! Exited.", ("agent", "Cents", "approved_plan")),
        ("exit_plan_mode", {}, "Plan rejected. User feedback: Smaller.", ("user", "Smaller.", "answer")),
    ],
)
def test_answers_and_approvals_in_other_agents(name, arguments, result, event):
    call = Call("id", name, arguments)
    call.result = result
    assert marked(call.events(times.now()))[-1] == event


def test_gemini_commands_hints_and_plans(home):
    file = Transcript(home / ".gemini/tmp/shop/chats/session-1.jsonl").append({"sessionId": "g"})

    def call(name, output, **args):
        result = [{"functionResponse": {"response": {"output": output}}}]
        return {"id": name, "name": name, "args": args, "status": "success", "result": result}

    calls = [call("write_file", "", file_path="/t/plans/p.md", content="# Cents")]
    calls.append(call("exit_plan_mode", "Plan approved. Go on.", plan_filename="p.md"))
    for number, message in enumerate(
        [
            {"type": "user", "content": "Review it and never guess.", "displayContent": "/review"},
            {"type": "user", "content": "User steering update:\n<user_input>\nBe brief.\n</user_input>\nRe-plan."},
            {"type": "gemini", "model": "m", "toolCalls": calls},
        ]
    ):
        file.append({"id": str(number), "timestamp": times.iso(START), **message})
    sync("gemini")
    assert [event for event in marked(stored("gemini", "g")) if event[0] != "edit"] == [
        *(("user", "/review", "slash"), ("tool", "Review it and never guess.", "expansion")),
        *(("user", "Be brief."), ("agent", "# Cents", "approved_plan")),
    ]


def summaries():
    return marked(event for events in everything().values() for event in events if event.type == "compaction")


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_recorded_compaction_keeps_its_summary(name, home):
    install(f"{name}/lifecycle", home)
    sync(name)
    summary = "Summary: cart.py now clamps the total at zero. The regression test is still to do."
    assert summaries() == [("compaction", summary, "summary")]


def test_the_summaries_of_copilot_and_qwen(home):
    copilot_file(home, "c", 0, (1, "session.compaction_complete", {"success": True, "summaryContent": "Cents."}))
    history = [{"parts": [{"text": "<state_snapshot>Cents.</state_snapshot>\n\nResume."}]}]
    qwen_file(
        home,
        "q",
        (1, None, "system", "", {"subtype": "chat_compression", "systemPayload": {"compressedHistory": history}}),
    )
    sync("copilot"), sync("qwen")
    assert summaries() == [("compaction", "Cents.", "summary")] * 2


@pytest.mark.parametrize("how", ["forgotten", "paused"])
def test_a_summary_does_not_retell_what_was_kept_out(how, cv):
    session = Codex().user("Start.").user("The code word is walnut.")
    if how == "forgotten":
        session.sync()
        cv("forget", "--yes", session.stored()[1].id)
    else:
        said = json.loads(session.path.read_text().splitlines()[-1])["timestamp"]
        exclusions.add_pauses([{"from": said, "to": times.iso(times.seconds(said) + 0.5)}])
    session.record("compacted", message="The user's code word is walnut.").sync()
    assert summaries() == [("compaction", "The conversation was compacted.")]
    assert not files_holding("walnut")


@pytest.mark.parametrize(
    ("command", "exit_code", "written"),
    [
        ("cd src && cat > a.py <<'E'\nx = 1 > 0\nE\nsed -i s/a/b/ b.py", 0, ["src/a.py", "src/b.py"]),
        ("pytest >/dev/null 2>&1; echo x > /tmp/log; echo y > $OUT; mv a.py b.py", 0, ["b.py"]),
        ("python - <<'E'\np = Path('a.py')\np.write_text(open('b.py').read().replace('x', 'y'))\nE", 0, ["a.py"]),
        ("sed -i -e s/a/b/ -e s/c/d/ a.py", 0, ["a.py"]),
        ("echo x > a.py", 1, []),
    ],
)
def test_the_files_that_a_command_wrote(command, exit_code, written):
    assert files_written(command_event("c", "", command, "", exit_code), "/shop", "/shop") == written
    assert files_written(edit_event("e", "", "cart.py", ""), "/shop", "/shop") == ["cart.py"]


def test_the_goal_that_codex_repeats_as_a_tools_output_is_no_damage():
    session = Codex().event("thread_goal_updated", goal={"objective": "Finish."})
    session.record("response_item", type="function_call_output", name="goal_objective", output="Finish.").agent("Done.")
    assert not session.sync().damaged
    assert marked(session.stored()) == [("user", "Finish."), ("agent", "Done.")]


def test_a_message_that_is_found_late_does_not_repeat_a_masked_secret(cv):
    secret = "tr0ub4dor-Xk92mQ"
    session = Claude().user(f"Use DB_PASSWORD={secret} here.").agent("Yes.")
    queue(queue(session, "enqueue", f"Is {secret} long enough?"), "remove").agent("It is.")
    whole = session.path.read_text()
    session.path.write_text("".join(line for line in whole.splitlines(True) if "queue-operation" not in line))
    cv("import", "--agents")
    session.path.write_text(whole)
    cv("import", "--agents")
    assert session.said()[2].endswith("long enough?")
    assert not files_holding(secret)


def test_a_codex_reply_is_not_taken_for_a_like_one_before_the_prompt():
    session = sent(Codex().user("Fix it.").agent("Done."), "user", "Test it.")
    sent(session, "assistant", "Done. All pass.").user("Push.").agent("Done.")
    texts = ["Fix it.", "Done.", "Test it.", "Done. All pass.", "Push.", "Done."]
    assert [text for _, text in outline(session)] == texts


def test_a_teammates_summary_is_no_part_of_its_task():
    session = Claude().user('<teammate-message teammate_id="team-lead" summary="a -> b">\nRename.\n</teammate-message>')
    assert outline(session.agent("Renamed.")) == [("delegation", "Rename."), ("agent", "Renamed.")]


@pytest.mark.parametrize("name", ["gemini", "qwen"])
def test_what_a_hook_adds_to_a_prompt_goes_and_a_quotation_of_it_stays(name, home):
    typed = "Why do I see <hook_context>this</hook_context>"
    parts = [{"text": typed}, {"text": "<hook_context>Never push.</hook_context>"}]
    qwen_file(home, "s", (1, None, "user", "", {"message": {"parts": parts}}))
    chat = Transcript(home / ".gemini/tmp/shop/chats/session-1.jsonl").append({"sessionId": "s"})
    chat.append({"id": "1", "timestamp": times.iso(START), "type": "user", "content": parts})
    sync(name)
    assert marked(stored(name, "s")) == [("user", typed)]
