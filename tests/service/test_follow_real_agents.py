"""Real agents, started without the wrapper while the service follows."""

import pytest

from tests.rig.harness import Rig

# The vault is searched with grep, since a look-up would store what the service has not.
COMMANDS = """
cv follow --all
cv service run & service=$!
until cv service status | grep -q since; do sleep 0.2; done
{agent} "Mend the papaya test." </dev/null || true
for _ in $(seq 100); do grep -rq papaya ~/.local/share/contextvault/vaults && break; sleep 0.2; done
grep -rq papaya ~/.local/share/contextvault/vaults
kill $service; wait $service
"""


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "command"), [("codex", "codex exec"), ("claude", "claude -p")])
def test_the_service_captures_it(tmp_path, agent, command):
    rig = Rig(tmp_path)
    rig.shell(agent, COMMANDS.format(agent=command))
    assert [(event["source"], event["type"]) for event in rig.cv("search", "papaya")] == [(agent, "user")]
    assert rig.cv("status")["problems"] == []
