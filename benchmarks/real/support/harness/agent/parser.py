import json


def tool_calls(text):
    try:
        value = json.loads(text)
    except ValueError:
        return []
    if isinstance(value, list):
        value = value[:1]
    calls = value if isinstance(value, list) else [value]
    return [call for call in calls if isinstance(call, dict) and "tool" in call]
