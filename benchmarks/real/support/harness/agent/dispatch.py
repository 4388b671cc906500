from .render import render
from .tools import TOOLS


def dispatch(shop, call):
    if call["tool"] not in TOOLS:
        return f"Error: no tool named {call['tool']}"
    try:
        return render(TOOLS[call["tool"]](shop, **call.get("arguments", {})))
    except Exception as error:
        return f"Error: {error}"
