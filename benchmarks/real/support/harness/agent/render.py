import json

from . import settings


def render(result):
    return json.dumps(result)[: settings.RESULT_CHARACTERS]
