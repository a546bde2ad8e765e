import pytest

from explorer.llm.conversation import Conversation, Reply, ToolCall, ToolResult

CALLS = [ToolCall(id=name, name="check", input={}) for name in "ab"]


def waiting():
    conversation = Conversation(system="Rules.")
    conversation.say("Audit.")
    conversation.accept(Reply(stop="tools", calls=CALLS))
    return conversation


@pytest.mark.parametrize("stop", ["done", "paused", "cut_off", "invalid", "refused", "context_full"])
def test_only_a_stop_for_tools_can_carry_calls(stop):
    with pytest.raises(ValueError, match="stopped for tools"):
        Reply(stop=stop, calls=CALLS)


@pytest.mark.parametrize("ids", ["", "a", "ac", "abb"])
def test_every_call_needs_exactly_one_result(ids):
    conversation = waiting()
    with pytest.raises(ValueError, match="one result for each"):
        conversation.answer([ToolResult(call_id=name, text="held") for name in ids])
    assert conversation.unanswered == CALLS


def test_nothing_comes_between_calls_and_results():
    with pytest.raises(ValueError, match="answered first"):
        waiting().say("Hurry.")


def test_a_prompt_cannot_be_blank():
    with pytest.raises(ValueError, match="empty"):
        Conversation(system="Rules.").say(" \n")


@pytest.mark.parametrize(("name", "value"), [("system", "Edited."), ("tools", ())])
def test_the_opening_cannot_be_edited(name, value):
    with pytest.raises(ValueError, match="frozen"):
        setattr(waiting(), name, value)


def test_a_stored_conversation_still_knows_its_open_calls():
    assert Conversation.model_validate_json(waiting().model_dump_json()).unanswered == CALLS
