"""The protocol without the SDK's client, for a server that is already a process."""

import json

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def verdict_from(server):
    def send(method, **fields):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())["result"] if "id" in fields else None

    send("initialize", id=1, params=_HELLO)
    send("notifications/initialized")
    result = send("tools/call", id=2, params={"name": "backup", "arguments": {"summary": "A task"}})
    return result["structuredContent"]["verdict"]
