from tests.rig.harness import Rig
from tests.support import SAMPLES


def test_a_real_agent_starts_from_an_imported_chat(tmp_path):
    rig = Rig(tmp_path)
    export = tmp_path / "export.json"
    export.write_bytes((SAMPLES / "imports" / "05-claude-edited-prompt.json").read_bytes())
    rig.shell(
        "codex",
        f"""exec </dev/null
        cv import '{export}'
        cv switch --session $(cv list --all | awk 'END {{print $1}}') codex exec 'Where were we?'""",
    )
    assert "Corrugated steel" in rig.last_request()
    assert "Thatch, probably" not in rig.last_request()
    assert [session["source"] for session in rig.cv("list")] == ["codex"]
