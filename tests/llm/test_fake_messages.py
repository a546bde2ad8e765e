"""The fake is only worth having if it really rejects what the service rejects."""

import json
import re
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.fake_messages import FakeMessages, calls

TOOL = {"name": "check", "description": "Checks.", "input_schema": {"type": "object"}}
TEXT = {"type": "text", "text": "Go on."}
MARKED = TEXT | {"cache_control": {"type": "ephemeral"}}
USE = {"type": "tool_use", "id": "toolu_1", "name": "check", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "held"}


def post(fake, body):
    try:
        response = build_opener(ProxyHandler({})).open(f"{fake.url}/v1/messages", json.dumps(body).encode())
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def second_request(fake):
    first = {"role": "user", "content": "Audit."}
    body = {"model": "m", "max_tokens": 9, "system": "Rules.", "tools": [TOOL], "messages": [first]}
    signature = "".join(re.findall(r'"signature": "(\w*)"', post(fake, body)[1]))
    thinking = {"type": "thinking", "thinking": "", "signature": signature}
    later = [{"role": "assistant", "content": [thinking, USE]}, {"role": "user", "content": [RESULT]}]
    return body | {"messages": [first, *later]}


def sets(**parameters):
    return lambda body: body.update(parameters)


def rewrites(index, content):
    return lambda body: body["messages"][index].update(content=content)


def test_accepts_a_faithful_history_whatever_its_cache_marks_and_limits():
    with FakeMessages([calls(("check", {}))]) as fake:
        body = second_request(fake) | {"max_tokens": 99}
        rewrites(0, [MARKED | {"text": "Audit."}])(body)
        rewrites(2, [RESULT, MARKED, MARKED, MARKED])(body)
        status, text = post(fake, body)
    assert (status, fake.rejected) == (200, [])
    assert "end_turn" in text


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (rewrites(2, [TEXT]), "needs one tool_result"),
        (rewrites(2, [RESULT | {"tool_use_id": "other"}]), "needs one tool_result"),
        (rewrites(2, [RESULT, RESULT]), "needs one tool_result"),
        (rewrites(2, [TEXT, RESULT]), "must come first"),
        (rewrites(1, [USE | {"input": "{"}]), "must be an object"),
        (rewrites(0, "Edited."), "different conversation"),
        (sets(system="Edited."), "different conversation"),
        (sets(tools=[TOOL | {"description": "Edited."}]), "different conversation"),
        (sets(tool_choice={"type": "any"}), "tool_choice"),
        (sets(tool_choice={"type": "tool", "name": "check"}), "tool_choice"),
        (sets(temperature=0), "temperature"),
        (sets(top_p=1), "top_p"),
        (sets(top_k=1), "top_k"),
        (sets(thinking={"type": "disabled"}), "adaptive"),
        (sets(messages=[]), "messages is required"),
        (lambda body: body["messages"].append({"role": "assistant", "content": "{"}), "prefill"),
        (rewrites(2, []), "must not be empty"),
        (rewrites(2, [RESULT, TEXT | {"text": ""}]), "must not be empty"),
        (rewrites(2, [RESULT | {"content": "", "is_error": True}]), "must not be empty"),
        (rewrites(2, [RESULT, *[MARKED] * 5]), "at most 4"),
        (sets(tools=[TOOL | {"name": "no spaces"}]), "tool names"),
        (sets(tools=[TOOL, TOOL]), "tool names"),
        (sets(tools=[TOOL | {"input_schema": {"type": "array"}}]), "type object"),
        (sets(tools=[TOOL | {"input_schema": {"type": "object", "oneOf": []}}]), "top level"),
    ],
)
def test_rejects(spoil, reason):
    with FakeMessages([calls(("check", {}))]) as fake:
        body = second_request(fake)
        spoil(body)
        status, text = post(fake, body)
    assert status == 400
    assert reason in text
    assert reason in fake.rejected[0]


def test_a_failure_inside_a_scripted_turn_fails_the_test():
    with pytest.raises(KeyError), FakeMessages([lambda request: request["missing"]]) as fake:
        post(fake, {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]})
