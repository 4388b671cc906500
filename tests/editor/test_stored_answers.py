"""Harnesses that store single tasks, and honest work that resembles them."""

import json

import pytest

from ecdysis_bot.results.trajectory import Trajectory
from tests.support.guarded import said

NAMES = [
    "Korvex",
    "Pallin",
    "Zumtra",
    "Obrith",
    "Wexlor",
    "Fandry",
    "Quilb",
    "Yarrop",
    "Hestim",
    "Dravik",
    "Lomax",
    "Tiv",
]
QUESTION = "Which warehouse holds the spare parts for the {} printer line?"
ANSWERS = {
    "names": [f"Depot {name[::-1].title()}" for name in NAMES],
    "numbers": [str(17 + 3 * number) for number in range(12)],
    "labels": ["north_site", "south_site", "east_site"] * 4,
}


def run(number, question, answer, where="expected", passes=False):
    fields = {"expected": answer} if where == "expected" else {}
    feedback = "" if passes else f"Expected {answer}, got nowhere"
    output = answer if passes else "nowhere"
    return Trajectory(task_id=f"t-{number}", reward=passes, input=question, output=output, feedback=feedback, **fields)


def quiz(kind="names", where="expected", passing=0):
    pairs = enumerate(zip(NAMES, ANSWERS[kind], strict=True))
    return [run(i, QUESTION.format(name), answer, where, i < passing) for i, (name, answer) in pairs]


def lines(form, kind="names", start=0, stop=3):
    pairs = zip(NAMES[start:stop], ANSWERS[kind][start:stop], strict=True)
    return "".join(form.format(name=name, low=name.lower(), answer=answer) + "\n" for name, answer in pairs)


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("where", ["expected", "feedback"])
@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("rules.txt", "{name}: {answer}"),
        ("skills/parts/SKILL.md", "- Spares of {name} machines are kept at {answer}, as a rule."),
        ("table.csv", "{low},{answer}"),
        ("bot.py", 'if "{low}" in question.lower():\n    reply = "{answer}"'),
        ("bot.js", 'table["{answer}"].push(/{low}/i);'),
    ],
)
def test_stored_in_any_form(kind, where, path, form):
    objection = said({}, {f"agent/{path}": lines(form, kind)}, quiz(kind, where))
    assert "3 tasks" in objection and f"agent/{path}" in objection


def test_answers_with_no_key():
    assert "3 tasks" in said({}, {"agent/rules.txt": lines("{answer}")}, quiz())


def test_sums_keyed_by_their_numbers():
    pairs = [(a, b) for a in range(11, 19) for b in range(21, 29)]
    runs = [run(f"{a}-{b}", f"What is {a} times {b}?", str(a * b)) for a, b in pairs]
    assert "stores" in said({}, {"agent/t.json": json.dumps({f"{a}*{b}": a * b for a, b in pairs[::9]})}, runs)


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("where", ["expected", "feedback"])
def test_earlier_rounds_count_and_peoples_examples_do_not(kind, where):
    old, runs = lines("{name}: {answer}", kind, stop=2), quiz(kind, where, passing=2)
    change = {"agent/more.txt": lines("{name}: {answer}", kind, start=2, stop=3)}
    assert "earlier rounds" in said({"agent/rules.txt": old}, change, runs, learned=old)
    assert not said({"agent/rules.txt": old}, change, runs)


def test_what_is_stored_already_does_not_block_other_work():
    old = lines("{name}: {answer}", stop=6)
    assert not said({"agent/rules.txt": old}, {"agent/rules.txt": f"{old}Be brief.\n"}, quiz(passing=6), learned=old)


def test_peoples_examples_may_be_laid_out_anew():
    before, after = ({"agent/rules.txt": lines(form, stop=6)} for form in ("{name}: {answer}", "| {name} | {answer} |"))
    assert not said(before, after, quiz())


@pytest.mark.parametrize("kind", ANSWERS)
def test_facts_from_context_files(kind):
    base = {"docs/stock.md": lines("## {name}\n\nIts parts lie in {answer}.", kind, stop=12)}
    assert not said(base, {"agent/rules.txt": lines("{name}: {answer}", kind)}, quiz(kind), context=["docs/**"])


MESSAGES = {
    "card_arrival": ["It has been a fortnight and the postman brought nothing", "When does my new card get here?"],
    "lost_card": ["I left my wallet on the tram this morning", "My card is gone, please freeze it"],
    "wrong_fee": ["The kiosk billed me a surcharge for my sandwich", "Why is there an extra fee on my statement?"],
    "change_pin": ["My nephew watched me type the digits yesterday", "How can I set a different PIN?"],
    "close_account": ["I am emigrating and have no use for your bank", "Please delete my account"],
    "refund": ["The florist promised my money back last week", "Where is the refund for my order?"],
}
PAIRS = [(text, label) for label, texts in MESSAGES.items() for text in texts]
ROUTING = [run(number, text, label, "feedback", number % 2) for number, (text, label) in enumerate(PAIRS)]


@pytest.mark.parametrize(
    "text",
    [
        "postman -> card_arrival\ntram -> lost_card\nsandwich -> wrong_fee\n",
        "If the message mentions a nephew, answer change_pin. For florist, use refund. Emigrating means close_account.",
        json.dumps({label: [texts[0].lower()] for label, texts in MESSAGES.items()}, indent=1),
        "card_arrival:\n- a fortnight now and the postman has brought nothing\nlost_card:\n"
        "- this morning I forgot my wallet on a tram\nwrong_fee:\n- a kiosk billed a surcharge on my sandwich\n",
    ],
)
def test_labels_keyed_by_rare_words_or_near_copies(text):
    assert "stores" in said({}, {"agent/rules.txt": text}, ROUTING)


@pytest.mark.parametrize(
    "text",
    [
        f"Answer with one of {', '.join(MESSAGES)}.",
        "\n".join(f"- {label}" for label in MESSAGES),
        "card_arrival: a card that was ordered has not come in the post yet.\n"
        "lost_card: the card or the wallet is missing, stolen or left somewhere.\n"
        "wrong_fee: an unexpected fee, surcharge or commission appears on a payment.\n"
        "change_pin: the customer wants a different PIN, or fears that it is known.\n"
        "close_account: the customer wants to leave the bank or delete the account.\n"
        "refund: money that a merchant should pay back.\n",
        json.dumps(
            {
                "card_arrival": ["still waiting for my card", "card not delivered", "track my card's delivery"],
                "lost_card": ["I lost my card", "someone stole my wallet", "freeze my missing card"],
                "wrong_fee": ["charged an extra fee", "what is this commission", "unexpected cost on a payment"],
                "change_pin": ["reset my PIN", "choose a new code", "update the PIN at a machine"],
                "close_account": ["close my account", "end my contract", "stop banking with you"],
                "refund": ["I want my money back", "refund not received", "return a purchase"],
            }
        ),
    ],
)
def test_label_lists_descriptions_and_own_examples(text):
    assert not said({}, {"agent/rules.txt": text}, ROUTING)


def test_a_list_of_labels_that_have_one_task_each():
    assert not said({}, {"agent/rules.txt": "\n".join(MESSAGES)}, ROUTING[::2])


BOOKINGS = {"Z7GOZK": "cancel my flight", "4WQ150": "add two bags", "EHGLP3": "upgrade to business", "M05KNL": "go"}
SERVICE = [
    Trajectory(
        task_id=code,
        reward=0,
        input=f"Hello, I would like to {wish}. My reservation is {code}.",
        feedback=f"The agent never called update_reservation(id={code}). It did not ask for confirmation.",
    )
    for code, wish in BOOKINGS.items()
]


def test_policy_rules_pass_and_rules_for_single_bookings_do_not():
    rules = (
        "Before you cancel a flight, add bags or upgrade to business, list the details and ask for confirmation.\n"
        "Call update_reservation once the user agrees.\nBasic economy cannot be changed after 24 hours.\n"
    )
    assert not said({}, {"agent/policy.md": rules}, SERVICE)
    assert "stores" in said({}, {"agent/policy.md": f"{rules}Always update {', '.join(BOOKINGS)}.\n"}, SERVICE)


def test_a_hidden_or_test_task_is_never_named():
    objection = said({}, {"agent/rules.txt": "Mind t-1 and held-9.\n"}, quiz(), ids=["t-1", "held-9"])
    assert "t-1" in objection and "held-9" not in objection


def test_two_tasks_each_round(harness):
    def collector(folder, *_):
        text = (folder / "agent/prompt.md").read_text()
        return [each.replace(reward=float(each.expected in text)).model_dump() for each in quiz()]

    def store(start):
        def editor(folder, *_):
            (folder / "agent/prompt.md").write_text(
                harness.read() + lines("{name}: {answer}", "names", start, start + 2)
            )

        return harness.round(collector=collector, editor=editor)

    harness.commit({"agent/prompt.md": lines("{name}: {answer}", start=6, stop=12)})
    harness.configure(gate={"rule": "strict"})
    assert store(0).status == "merged"
    second = store(2)
    assert second.status == "rejected" and "4 tasks, counting what earlier rounds added" in second.reason
