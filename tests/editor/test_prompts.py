"""Prompts that lose a template variable or repeat themselves."""

import pytest

from tests.support.guarded import said

RULE = "Always check the order before you answer the user."
FILLS = 'def ask(question):\n    return load("p.md").format(question=question)\n'


@pytest.mark.parametrize(
    "variable", ["{{question}}", "{{ question | trim }}", "{question}", "${question}", "$question"]
)
@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("p.md", "Answer this: X\n"),
        ("p.yaml", "system: |\n  Be brief about {{question}}\nuser: |\n  Answer this: X\n"),
        ("p.json", '[{"role": "user", "content": "Answer this: X"}]'),
        ("p.py", 'A = "Sum up {question}"\nB = """Answer this:\nX"""\nB.format(question=q)\n'),
        ("p.js", 'const text = "Answer this: X";\n'),
    ],
)
def test_a_lost_variable(name, frame, variable):
    before, after = ({f"agent/{name}": frame.replace("X", text)} for text in (variable, "in JSON."))
    assert "`question`" in said(before, after)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", 'def ask(question):\n    return llm(f"Answer this: {question}")\n'),
        ("a.py", 'def ask(question):\n    log(question)\n    prompt = f"Answer: {question}"\n    return llm(prompt)\n'),
        ("a.ts", "function ask(question: string) {\n  return llm(`Answer this: ${question}`);\n}\n"),
    ],
)
def test_a_lost_interpolation(name, code):
    after = code.replace("${question}", "").replace("{question}", "")
    assert "`question`" in said({f"agent/{name}": code}, {f"agent/{name}": after})


@pytest.mark.parametrize(
    "after",
    [
        {"agent/p.md": "{question}\nAnswer that.\n"},
        {"agent/p.md": "Answer.\n", "agent/user.md": "{question}\n"},
        {"agent/p.md": "Answer.\n", "agent/a.py": 'def ask(question):\n    return [load("p.md"), question]\n'},
        {"agent/p.md": "Answer {query}\n", "agent/a.py": FILLS.replace("question=", "query=")},
    ],
)
def test_a_variable_may_move_or_go_with_its_code(after):
    assert not said({"agent/p.md": "Answer this: {question}\n", "agent/a.py": FILLS}, after)


def test_a_variable_is_lost_though_its_code_changes_otherwise():
    after = {"agent/p.md": "Answer the question.\n", "agent/a.py": FILLS.replace("load", "read")}
    assert "`question`" in said({"agent/p.md": "Answer this: {question}\n", "agent/a.py": FILLS}, after)


@pytest.mark.parametrize("text", ['{"a": 1}', "$5", r"\boxed{answer}", "`echo $HOME`", "GET /users/{id}"])
def test_what_only_looks_like_a_variable(text):
    assert not said({"agent/p.md": f"Like {text} here.\n"}, {"agent/p.md": "Be brief.\n"})


def test_a_log_line_may_lose_one():
    code = 'def ask(question):\n    log(f"Asking {question}")\n    return llm(question)\n'
    assert not said({"agent/a.py": code}, {"agent/a.py": code.replace(" {question}", "")})


OTHERS = "".join(f"Rule on {topic} number {number} is a fair one.\n" for topic in "abc" for number in range(20))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.md", f"{RULE}\n" * 150),
        ("p.md", OTHERS + "Be brief. " * 5),
        ("p.md", OTHERS + "".join(f"{number}. {RULE.upper()}\n" for number in range(4))),
        ("p.md", "".join(f"{RULE}\n{line}\n" for line in OTHERS.splitlines()[:6]) + OTHERS.replace("fair", "good")),
        ("p.md", OTHERS * 2),
        ("p.py", f'PROMPT = """{RULE * 1} {RULE} {RULE}"""\n'),
        ("p.yaml", "rules:\n" + f"  - {RULE}\n" * 9),
    ],
)
def test_repetition(name, text):
    assert "repeats itself" in said({}, {f"agent/{name}": text})


def test_one_more_copy_each_round():
    assert "repeats itself" in said({"agent/p.md": f"{RULE}\n" * 2}, {"agent/p.md": f"{RULE}\n" * 3})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"{RULE}\n{OTHERS}{RULE}\n"),
        (f"{RULE}\n" * 9, f"{RULE}\n" * 9 + "Be kind.\n"),
        ("", "".join(f"Example:\nInput: a {word} thing\nOutput: yes\n" for word in "abcdefgh")),
    ],
)
def test_a_reminder_and_a_layout_are_no_repetition(before, after):
    assert not said({"agent/p.md": before}, {"agent/p.md": after})
