"""A mock model on loopback. It speaks the protocol of each agent, answers from a script and keeps the requests."""

import contextlib
import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Call:
    """A step in which the model uses a tool, perhaps after a remark. Codex keeps MCP tools in a `namespace`."""

    tool: str
    arguments: dict = field(default_factory=dict)
    remark: str = ""
    namespace: str | None = None


class Conversation:
    """Each step is a `Call` or the text that ends the turn. `during` is called before the first answer."""

    def __init__(self, steps, during=None):
        self.steps = list(steps)
        self.during = during
        self.requests = []
        self.error = None

    def answer(self, request):
        """The text and the call, either of which may be missing."""
        if not request.get("tools"):  # the agent wants a title or the like
            return "Untitled", None
        self.requests.append(request)
        if self.during and len(self.requests) == 1:
            try:
                self.during()
            except Exception as error:  # raised again in the test's thread
                self.error = error
        step = self.steps[min(len(self.requests), len(self.steps)) - 1]
        return (step.remark, step) if isinstance(step, Call) else (step, None)


def new_id():
    return uuid.uuid4().hex


def typed(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def untyped(**fields):
    return f"data: {json.dumps(fields)}\n\n"


def anthropic_messages(text, call):
    blocks = []
    if text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": text}))
    if call:
        start = {"type": "tool_use", "id": new_id(), "name": call.tool, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
    tokens = {"input_tokens": 10, "output_tokens": 10}
    message = {"type": "message", "id": new_id(), "model": "mock", "role": "assistant", "content": [], "usage": tokens}
    yield typed("message_start", message=message)
    for index, (start, delta) in enumerate(blocks):
        yield typed("content_block_start", index=index, content_block=start)
        yield typed("content_block_delta", index=index, delta=delta)
        yield typed("content_block_stop", index=index)
    yield typed("message_delta", delta={"stop_reason": "tool_use" if call else "end_turn"}, usage=tokens)
    yield typed("message_stop")


def openai_responses(text, call):
    response = {"id": new_id()}
    yield typed("response.created", response=response)
    if text:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        yield typed("response.output_item.done", item=item | {"id": new_id()})
    if call:
        item = {"type": "function_call", "name": call.tool, "arguments": json.dumps(call.arguments)}
        if call.namespace:
            item["namespace"] = call.namespace
        yield typed("response.output_item.done", item=item | {"call_id": new_id()})
    yield typed("response.completed", response=response)


def openai_chat(text, call):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta["tool_calls"] = [{"type": "function", "index": 0, "id": new_id(), "function": function}]
    yield untyped(
        id=new_id(), choices=[{"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}]
    )
    yield "data: [DONE]\n\n"


def gemini_content(text, call):
    parts = [{"text": text}] if text else []
    if call:
        parts.append({"functionCall": {"name": call.tool, "args": call.arguments}})
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def gemini_stream(text, call):
    yield untyped(**gemini_content(text, call))


STREAMS = {
    "messages": anthropic_messages,
    "responses": openai_responses,
    "completions": openai_chat,
    "streamGenerateContent": gemini_stream,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = urlsplit(self.path).path.replace(":", "/").rpartition("/")[2]
        answer = self.server.conversation.answer
        if method in STREAMS:
            self.reply("".join(STREAMS[method](*answer(request))), "text/event-stream")
        elif method == "generateContent":
            self.reply(json.dumps(gemini_content(*answer(request))), "application/json")
        else:
            self.send_error(404)

    def do_GET(self):
        self.send_error(404)

    def reply(self, body, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))  # json.dumps writes ASCII
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def mock_model():
    """A server with a `url`. Set its `conversation` before each turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.conversation = Conversation(["Hello."])
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
