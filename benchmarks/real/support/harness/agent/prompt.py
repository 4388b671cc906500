from pathlib import Path

PARTS = ("role", "policy", "style", "tools")


def build():
    folder = Path(__file__).with_name("prompts")
    return "\n".join((folder / f"{part}.md").read_text() for part in PARTS)
