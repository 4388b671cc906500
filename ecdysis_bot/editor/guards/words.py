"""Text as words and phrases, the same whether it is in prose, code or data."""

import re
from functools import lru_cache

Words = frozenset[str]

_WORD = re.compile(r"[\u3040-\u9fff]|\d+(?:\.\d+)+|[^\W_\u3040-\u9fff]+")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrtbsw]|(?<=\d),(?=\d{3}\b)|(?<=\w)['\u2019](?=(?:s|t|m|d|re|ve|ll)\b)")
_BREAK = re.compile(r"""["`|;:=\[\]{}\t\u2192]|->|(?<!\w)'|'(?!\w)|[.?!](?:\s|$)| - """)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][^\W\d_]{2,}|\b\w*\d\w*")

# Function words, and words that most rules and most feedback use.
_COMMON = """
a about above after again all also always am an and another any anything are arent as at be because been before being
both but by can cannot cant could did didnt do does doesnt doing dont each else even ever for from get give go got had
has hasnt have havent he hello her here hi him his how i id if ill im in into is isnt it its ive just know let like may
me might more much must my need never no not now of on one only or other our out over please she should so some someone
something still such tell than thank that thats the their them then there these they this those to too up us use very
want was wasnt we were what whats when whenever where whether which while who why will with without wont would yet you
your
answer ask belong case category choose class classify const contain correct customer def eg elif exactly example expect
false gold include input instead intent label lower mean mention message none null output pick query question re reply
respond response result return right route said say search talk text true user word write wrong
"""


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    word = word.casefold()
    if word[0].isdigit():
        return re.sub(r"\.0+$", "", word)
    return re.sub(r"(?<=\w{3})(ing|ed|es|(?<!s)s|e)$", "", word)


COMMON = frozenset(map(_stem, _COMMON.split()))


def words(text: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(_unescaped(text))]


def phrases(line: str) -> list[str]:
    """A line's sentences, quoted strings and cells."""
    return [part for part in _BREAK.split(_unescaped(line)) if _WORD.search(part)]


def names(text: str) -> Words:
    """Proper names, codes and long numbers, which no general rule has a use for."""
    return frozenset(word for name in _NAME.findall(_unescaped(text)) for word in words(name) if _is_name(word, name))


def is_code(word: str) -> bool:
    """Such as 48213 or Z7GOZK, but not 5000, 2024 or base64."""
    if word[0].isdigit() and not re.search(r"[a-z]", word):
        return len(word.replace(".", "").strip("0")) >= 4 and not re.fullmatch(r"(19|20)\d\d", word)
    return len(word) >= 5 and bool(re.search(r"[a-z]\d+[a-z]|\d{4}", word))


def _is_name(word: str, spelling: str) -> bool:
    is_upper_code = spelling.isupper() and len(word) >= 6
    return is_code(word) or is_upper_code or (spelling.isalpha() and word not in COMMON)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " " * found[0].startswith("\\"), text)
