"""A machine on which the real agents are set up to talk to the mock model."""

import json
import subprocess
import tempfile
from dataclasses import dataclass

from tests.agents.model import Call, Conversation
from tests.support import Machine, git

# The words before a turn's flags, and those between the flags and the prompt.
ONE_TURN = {
    "claude": ([], ["--print"]),
    "codex": (["exec", "--skip-git-repo-check", "--disable", "omit_skill_descriptions"], []),
    "gemini": (["--model", "gemini-2.5-flash"], ["--prompt"]),
    "opencode": (["run"], []),
}
AGENTS = tuple(ONE_TURN)

OFFLINE = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "npm_config_offline": "true",
}

# Without the last table, Codex's sandbox could write to the temporary folder, in which the whole home lies.
CODEX_CONFIG = """\
model_provider = "mock"
model = "mock"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.mock]
name = "Mock"
wire_api = "responses"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"

[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true
"""


def read_file(agent, path, remark=""):
    """The call with which an agent reads a file of its project."""
    tool, arguments = {
        "claude": ("Read", {"file_path": str(path)}),
        "codex": ("exec_command", {"cmd": f"cat '{path}'"}),
        "gemini": ("read_file", {"file_path": str(path)}),
        "opencode": ("read", {"filePath": str(path)}),
    }[agent]
    return Call(tool, arguments, remark)


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


@dataclass
class Turn:
    requests: list  # of the main conversation, as JSON
    output: str  # all that the agent printed

    @property
    def sent(self):
        """All the text in the last request, which repeats that of the earlier ones."""
        return "\n".join(strings_in(self.requests[-1]))


class AgentMachine(Machine):
    def __init__(self, home, name, model):
        super().__init__(home, name)
        self.model = model
        self.env |= OFFLINE | {
            "TMPDIR": tempfile.mkdtemp(prefix="tmp-", dir=home.parent),
            "SHELL": "/bin/bash",
            "TERM": "dumb",
            "ANTHROPIC_BASE_URL": model.url,
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        self.env |= dict.fromkeys(["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_API_KEY"], "none")
        (home / ".claude").mkdir(exist_ok=True)
        self.write(".codex/config.toml", CODEX_CONFIG.format(url=model.url))
        self.configure(".gemini/trustedFolders.json", **{str(home): "TRUST_FOLDER"})
        self.configure(
            ".gemini/settings.json",
            security={"auth": {"selectedType": "gemini-api-key"}},
            privacy={"usageStatisticsEnabled": False},
            general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        )
        options = {"baseURL": f"{model.url}/v1", "apiKey": "none"}
        self.configure(
            ".config/opencode/opencode.json",
            provider={"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}},
            enabled_providers=["mock"],
            model="mock/mock",
            share="disabled",
        )

    def configure(self, path, **settings):
        """Sets top-level keys in a JSON file."""
        self.write(path, json.dumps(json.loads(self.read(path) or "{}") | settings, indent=2))

    def project(self, path="app", origin="https://example.invalid/team/app.git"):
        """A repository with one commit. Machines know it for the same project by its origin."""
        folder = self.write(f"{path}/README.md", "A small app.\n").parent
        git("init", "--quiet", "--initial-branch", "main", cwd=folder)
        git("remote", "add", "origin", origin, cwd=folder)
        git("add", "README.md", cwd=folder)
        git("commit", "--quiet", "--message", "Start", cwd=folder)
        return folder

    def program(self, *command, code=0, env=None, cwd=None):
        """Runs an agent or `skills`, and returns all that it printed. Checks the exit code, unless `code` is None."""
        cwd = cwd or self.home
        with tempfile.TemporaryFile("w+", errors="replace") as out:  # a pipe would wait for what hooks leave running
            result = subprocess.run(
                [*map(str, command)],
                env=self.env | {"PWD": str(cwd)} | {name: str(value) for name, value in (env or {}).items()},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                timeout=180,
            )
            out.seek(0)
            output = out.read()
        assert code is None or result.returncode == code, f"{command} exited {result.returncode}\n{output}"
        return output

    def turn(self, agent, cwd, *steps, prompt="Carry on.", flags=(), during=None, **options):
        """One prompt, which the model answers with `steps`. `during` is called while the agent waits for the first."""
        conversation = self.model.conversation = Conversation(steps or ["Hello."], during)
        before, after = ONE_TURN[agent]
        output = self.program(agent, *before, *flags, *after, prompt, cwd=cwd, **options)
        if conversation.error:
            raise conversation.error
        assert conversation.requests, f"{agent} never asked the model\n{output}"
        return Turn(conversation.requests, output)

    def trust_codex_hooks(self):
        """Records in Codex's config the hash of each hook that it finds, as its /hooks dialog does."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["codex", "app-server"], env=self.env, cwd=self.home, text=True, **pipes) as server:

            def request(method, **params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                for line in server.stdout:
                    if (message := json.loads(line)).get("id") == method:
                        return message["result"]
                raise AssertionError(f"Codex did not answer {method}")

            request("initialize", clientInfo={"name": "syncd-tests", "version": "0"})
            [listing] = request("hooks/list", cwds=[str(self.home)])["data"]
        assert listing["hooks"], "Codex found no hooks"
        for hook in listing["hooks"]:
            table = f"[hooks.state.{json.dumps(hook['key'])}]"
            self.append(".codex/config.toml", f'\n{table}\ntrusted_hash = "{hook["currentHash"]}"\n')
