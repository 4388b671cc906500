"""The secrets in linked files. These may be settings or a dataset, whose ordinary text must stay readable."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.secrets import heuristics
from ecdysis_bot.secrets.settings import Setting, assignments, settings_in, snake_case, variables_in

PARSED_BYTES = 64 * 1024
"""Of a longer file only the parts that hint at a secret are looked at."""
READ_BYTES, READ_FILES = 128 * 2**20, 5000
"""Beyond these, only files that are named like settings or secrets are read."""
FEW_VALUES, MANY_VALUES = 8, 200
"""A name with more values than the first is a column of data. With more than the second, none is a secret."""

_SECRET_FILE = re.compile(r"((.*_)?(SECRETS|CREDENTIALS|CREDS)|(CLIENT_)?SECRET|NETRC|PGPASS)(_(LOCAL|DEV|PROD)\w*)?")
_SETTINGS_FILE = re.compile(r"(?i)config|settings|secret|credential|token|key|\.(toml|ini|cfg|conf|pem)$|^\.")
_HINTS = ("key", "token", "secret", "passw", "credential", "authoriz")
_IDENTIFIER = re.compile(
    r"(^|_)([GU]?U?IDS?|SHA\d*|MD5|HASH|DIGEST|CHECKSUM|COMMIT|REV|REVISION|ETAG|ANSWER|EXPECTED)(_|$)"
)
_NAME = re.compile(r"[A-Z]+(_[A-Z]+)+|[a-z]+(_[a-z]+)+")
"""Of a variable or a field, as in `api_key_env = OPENAI_API_KEY`."""
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.{,20000}?-----END [A-Z ]*-----", re.DOTALL)
_ISSUED_KEY = re.compile(r"(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|hf_|gsk_|AKIA|AIza)[\w-]{16,}")


def secrets_in(files: Iterable[Path], declared: Collection[str]) -> Iterator[str]:
    found: dict[str, set[Setting]] = defaultdict(set)
    for path, text in _texts(files):
        if "PRIVATE KEY" in text:
            yield from _PRIVATE_KEY.findall(text)
        if heuristics.is_env_file(path):
            yield from heuristics.secret_values(variables_in(text), declared, in_secret_file=True)
            if path.suffix not in (".json", ".toml", ".yaml", ".yml"):
                continue
        if len(text) > PARSED_BYTES:
            text = _around_hints(text)
            settings = assignments(text, is_data=True)
        else:
            settings = settings_in(path, text)
        yield from (key[0] for key in _ISSUED_KEY.finditer(text) if heuristics.is_random(key[0]))
        all_secret = any(_SECRET_FILE.fullmatch(snake_case(name)) for name in (path.stem, path.parent.name))
        for setting in settings:
            if all_secret or setting.name in declared:
                yield from heuristics.secret_values([(setting.name, setting.value)], declared, in_secret_file=True)
            elif setting.value:
                found[setting.name].add(setting)
    for named_alike in found.values():
        if (values := len({setting.value for setting in named_alike})) <= MANY_VALUES:
            yield from (secret for setting in named_alike for secret in _secrets_of(setting, values))


def _secrets_of(setting: Setting, values: int) -> Iterator[str]:
    """`values` is how many values the name has. In data, both the name and the value must look secret."""
    name, value = setting.name, re.sub(r"^(Bearer|Basic|Token) ", "", setting.value)
    named_secret, is_random = heuristics.names_a_secret(name), heuristics.is_random(value)
    if values > FEW_VALUES:
        yield from [value] * (named_secret and is_random)
        return
    yield from heuristics.credentials_in_urls(value)
    if _NAME.fullmatch(value) and not heuristics.is_password_name(name):
        return
    is_key = " " not in value and not heuristics.is_ordinary(value)
    if setting.is_data:
        could_be_id = re.fullmatch(r"[\da-f-]+", value)
        is_word = re.fullmatch(r"\W*[^\W\d_]+\W*", value)
        is_secret = is_random and not could_be_id and heuristics.may_name_a_secret(name)
        is_secret = is_secret or (named_secret and is_key and not is_word)
    elif named_secret:
        is_secret = is_key or (heuristics.is_password_name(name) and not heuristics.is_path(value))
    elif _IDENTIFIER.search(name):
        is_secret = False
    else:
        in_secret_section = heuristics.names_a_secret(setting.section.removesuffix("S")) or setting.section == "KEYS"
        hinted = (heuristics.may_name_a_secret(name) or in_secret_section) and not heuristics.is_setting_name(name)
        is_secret = (is_key and hinted) or (is_random and values <= 2 and not heuristics.is_setting_name(name))
    yield from [value] * is_secret


def _texts(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    room = READ_BYTES
    for number, path in enumerate(files):
        named = bool(_SETTINGS_FILE.search(path.name)) or path.name.endswith(".env")
        if not (named or (number < READ_FILES and room > 0)) or not os.path.isfile(path):  # noqa: PTH113
            continue
        try:
            with path.open("rb") as file:
                start = file.read(PARSED_BYTES)
                wide = start.startswith((b"\xff\xfe", b"\xfe\xff"))
                content = start + file.read(READ_BYTES // 16) if wide or b"\0" not in start else b""
        except OSError as error:
            if heuristics.is_env_file(path):
                raise UsageError(f"Cannot read {path}: {error.strerror}. Make it readable, or move it.") from None
            continue  # The eval cannot read it either.
        room -= len(content)
        yield path, content.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def _around_hints(text: str) -> str:
    """Not by lines, since a whole JSON document can be one line."""
    lowered = text.encode("ascii", errors="replace").lower()
    hits = (re.finditer(hint.encode() + rb"\w*\W? ?[:=]", lowered) for hint in _HINTS)
    starts = (found.start() for of_one in hits for found in islice(of_one, 5 * MANY_VALUES))
    return "\n".join(text[max(at - 40, 0) : at + 400] for at in starts)
