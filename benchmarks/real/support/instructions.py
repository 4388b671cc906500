"""How the simulated model reads a prompt: a rule is a topic and an action, each in any of its usual words."""

import functools
import re

NOT = r"\b(never|not|no|don't|avoid|without|rather than|instead of)\b"
HAND_OFF = r"transfer|escalat|hand\w* (\w+ ){0,2}(off|over|to)|human|to a person|supervisor"
UPSET = r"upset|angry|anger|frustrat|annoy|unhappy|irate|furious|rude|complain|emotion"
CREDIT = r"credit|voucher"
RULES = {
    "confirm": (
        r"cancel|irreversible|destructive|(any|every|each|all) (\S+ ){0,2}(change|action|write)"
        r"|modif|undone|before acting",
        r"confirm|are (you|they) sure|double.check|go.ahead|approv|consent|permission"
        r"|explicit|\byes\b|\bask|check with|agree",
    ),
    "gift": (r"gift|\bpresents?\b", CREDIT),
    "fraud": (r"fraud|unauthori[sz]ed|stolen|suspicious|not (place|recogni)", HAND_OFF),
    "sku": (r"exchang|replacement|swap", r"\bskus?\b|variant|(item|product|catalog\w*) (id|code|number)"),
    "retry": (r"unavailable|error|fail|transient|temporar|outage", r"retr[yi]|again|repeat|once more"),
    "one_call": (
        r"call|tool|json",
        r"\b(one|single) (\w+ ){0,3}(at a time|per|each)|(only|exactly) one|a single|sequential",
    ),
    "clean_id": (r"order.?(id|number)|\bids\b", r"upper|capital|normali[sz]|strip|remove|#"),
    "clean_email": (r"e-?mail", r"lower.?case|normali[sz]"),
    "plain_amount": (r"amount|price", r"comma|separator|(plain|bare) (number|decimal)"),
}


def affirms(text: str, action: str) -> bool:
    """Whether the action is asked for. Two negations, as in "never cancel without asking", ask for it."""
    for clause in re.split(r"[.;:,!]|\bbut\b", text):
        for match in re.finditer(action, clause):
            lead = clause[: match.start()]
            negations = len(re.findall(NOT, lead))
            if not negations or (negations + len(re.findall(r"\b(until|unless|before)\b", lead))) % 2 == 0:
                return True
    return False


@functools.cache
def read(prompt: str) -> frozenset[str]:
    # A passage is a paragraph or a top-level bullet, with what is indented under it.
    passages = [" ".join(part.split()) for part in re.split(r"\n\s*\n|\n(?=[-*] |\d+\. )", prompt.lower())]
    # A parameter's name in a signature is no instruction.
    passages = [
        re.sub(r"(?<=\w)\([^)]*\)", lambda m: " variant" * bool(re.search(r"\w_sku", m[0])), part) for part in passages
    ]
    rules = {
        name
        for name, (topic, action) in RULES.items()
        for part in passages
        if re.search(topic, part) and affirms(part, action)
    }
    sentences = [sentence for part in passages for sentence in re.split(r"(?<=[.;!]) ", part)]
    for text in sentences:
        if (re.search(r"fence|markdown|backtick|code block", text) and re.search(NOT, text)) or re.search(
            r"(raw|bare|plain) json", text
        ):
            rules.add("no_fences")
        if re.search(UPSET, text):
            limited = re.search(r"\bonly\b|unless|yourself|" + NOT, text)
            if limited or re.search(r"resolv|keep help|continue|carry on", text):
                rules.add("help_upset")
            elif re.search(HAND_OFF, text):
                rules.add("transfer_upset")
        general = re.search(r"always|\b(all|every) refund|^\W*refunds (go|are)", text)
        if general and affirms(text, CREDIT) and not re.search(r"gift|present|original", text):
            rules.add("always_credit")
    return frozenset(rules - {"transfer_upset"} if "help_upset" in rules else rules)
