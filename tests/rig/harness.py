"""The rig as tests use it: `Rig(tmp_path)` runs real agents under the installed `cv`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.rig.agents import aiders_python
from tests.support import CV, Cv, lacking, require

HERE = Path(__file__).parent
SCRIPTS = HERE / "scripts"
# Installing an agent needs the user's npm and pip settings. The agents themselves never see this environment.
OWN_ENVIRONMENT = dict(os.environ)


class Rig:
    def __init__(self, folder, cv=CV):
        require("unshare", "setsid", "ip", "git", "npm")
        self.bin = Path(cv).parent
        self.work = Path(folder).resolve() / "rig"
        self.home = self.work / "dev"
        self.project = self.home / "shop"

    def run(self, agent, wrapper="cv run", *options, script="basic", status=0):
        """Play a script's turns. `options` are the rig's, then `--` and the agent's."""
        return self._rig("run", agent, script, ["--wrapper", wrapper, *options], status)

    def shell(self, agents, commands, script="basic", status=0):
        """Run bash commands in the project, with these agents (comma-separated) set up."""
        return self._rig("exec", agents, script, ["--", "bash", "-ec", commands], status)

    def cv(self, *arguments):
        """The JSON that a look-up prints in the project."""
        return Cv().json(*arguments, cwd=self.project, env={**os.environ, "HOME": str(self.home)})

    def requests(self):
        """What agents sent to the model as turns, without titles and other housekeeping."""
        log = self.work / "requests.jsonl"
        sent = [json.loads(line) for line in log.read_bytes().splitlines()] if log.exists() else []
        return [request for request in sent if request["step"] not in ("side", "other")]

    def last_request(self):
        return json.dumps(self.requests()[-1]["body"], ensure_ascii=False)

    def screen(self, agent):
        return (self.work / f"{agent}.screen.txt").read_text()

    def _rig(self, action, agents, script, options, status):
        if "aider" in agents and not aiders_python():
            lacking("Python 3.11 or 3.12 for Aider")
        script = script if isinstance(script, Path) else SCRIPTS / f"{script}.json"
        places = ["--work", self.work, "--path", self.bin, "--script", script]
        result = subprocess.run(
            [sys.executable, "-B", HERE / "rig.py", action, agents, *places, *options],
            env=OWN_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stdout + result.stderr
        return result
