"""A real `syncd mcp` process behind the SDK's client, which checks each result against its schema."""

import contextlib
import json

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tests.support import SYNCD, git


class Session:
    def __init__(self, portal, client):
        self.portal, self.client, self.heard = portal, client, ""

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def _answer(self, tool, arguments, is_error):
        result = self.start(tool, **arguments).result()
        [content] = result.content
        assert bool(result.is_error) is is_error, content.text
        assert len(content.text.encode()) <= 24_000
        assert is_error or json.loads(content.text) == result.structured_content
        self.heard += content.text
        return json.loads(content.text)

    def call(self, tool, **arguments):
        return self._answer(tool, arguments, False)

    def error(self, tool, **arguments):
        return self._answer(tool, arguments, True)["error"]

    def pages(self, tool, **arguments):
        found = [self.call(tool, **arguments)]
        while offset := found[-1]["next_offset"]:
            assert str(offset) in found[-1]["cut"][-1]
            found.append(self.call(tool, offset=offset, **arguments))
        return found


@contextlib.contextmanager
def serving(machine, cwd=None, name="test", **options):
    command = StdioServerParameters(
        command=SYNCD[0], args=[*SYNCD[1:], "mcp"], env=machine.env, cwd=cwd or machine.home
    )
    client = Client(command, client_info=Implementation(name=name, version="1"), **options)
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(client)
        connection.__enter__()
        try:
            yield Session(portal, client)
        finally:
            connection.__exit__(None, None, None)  # or a failed assertion would be buried in the client's task groups


def project(machine, name, memory):
    machine.write(f"{name}/.superagent/memory/MEMORY.md", memory)
    git("init", "-q", "-b", "main", folder := machine.home / name)
    git("commit", "-q", "--allow-empty", "-m", f"Begin {name}", cwd=folder)
    git("remote", "add", "origin", f"https://example.invalid/team/{name}.git", cwd=folder)
    return folder
