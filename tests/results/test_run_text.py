from ecdysis_bot.results.run_text import conversation
from ecdysis_bot.results.trajectory import Message, ToolCall


def calling(role, times=1):
    call = ToolCall(name="look", arguments="{}")
    return [Message(role=role, tool_calls=(call,) * times), *[Message(role="tool", content="Nothing.")] * times]


def test_a_loop_is_shown_once_with_its_count():
    assert conversation(calling("assistant", 90)) == [
        "assistant calls look({}) (90 times in a row)",
        "tool: Nothing. (90 times in a row)",
    ]


def test_the_users_tools_are_told_from_the_agents():
    _, users, _, agents = conversation(calling("user") + calling("assistant"))
    assert (users, agents) == ("user's tool, unseen by the agent: Nothing.", "tool: Nothing.")
