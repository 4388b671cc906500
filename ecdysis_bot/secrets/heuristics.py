"""Whether a name or a value looks like a secret."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(API|ACCESS|PRIVATE)_?KEYS?|(^|_)(PASS|PAT)|_PWD)(_|\d*$)"
)
_MAYBE_SECRET_NAME = re.compile(r"(^|_)(KEYS?|AUTH|AUTHORIZATION|BEARER|JWT|COOKIE|DSN|WEBHOOK|SALT)(_|\d*$)")
_SETTING_NAME = re.compile(
    r"(^|_)(MODELS?(_|$)|(LLM|DEPLOYMENT|ENGINE|PROVIDER|BACKEND|NAME|DIR|PATH|FILE|REGION|HOST|LEVEL|ENV|MODE|TYPE"
    r"|FORMAT|VERSION|PROJECT|DATASET|LANG|TZ|TIMEZONE)$)(?!.*(KEY|TOKEN|SECRET|PASSWORD)$)|^GIT_CONFIG_KEY_"
)
_ORDINARY = re.compile(
    r".{,7}|[A-Z]?[a-z_ -]{,11}|[A-Z_]{,11}|[\d.:-]{,11}"  # a word, a number, a date
    r"|[a-z][\w+]*://[\w.:-]+(/[\w.-]{,15})*"  # an address with no login, query or long opaque part
    r"|(?i:([\w-]+[/:])?(gpt|claude|gemini|llama|qwen|mistral|deepseek)[\w.:-]{,28})"
)
_PATH = re.compile(r"(?=.*/.*[/.]|[~.])[~.]*(/[a-z_. -][a-z\d_. -]*)+/?|([a-z_-]+/)+[\w-]+\.[a-z]{2,7}")
_OPAQUE = re.compile(r"^sk-|(?=[A-Za-z]*\d)[A-Za-z\d]{20}")
_URL_LOGIN = re.compile(r"://([^\s/:@]*)(?::([^\s/]*))?@")
_URL_PARAMETER = re.compile(r"[?&;][\w-]*(?:key|token|secret|password|sig)=([^\s&;#]+)", re.IGNORECASE)
_ENV_FILE = re.compile(r"\.env(rc|\..*)?|.*\.env")


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name.upper()))


def is_setting_name(name: str) -> bool:
    return bool(_SETTING_NAME.search(name))


def is_password_name(name: str) -> bool:
    """Its value may be ordinary words."""
    return bool(re.search(r"(PASSWORD|PASSWD|PASSPHRASE|SECRET|(API|ACCESS)_?(KEY|TOKEN))$", name))


def names_a_secret(name: str) -> bool:
    return is_secret_name(name) and not is_setting_name(name)


def may_name_a_secret(name: str) -> bool:
    return is_secret_name(name) or bool(_MAYBE_SECRET_NAME.search(name))


def is_path(value: str) -> bool:
    return bool(_PATH.fullmatch(value))


def is_ordinary(value: str) -> bool:
    return bool(_ORDINARY.fullmatch(value)) or is_path(value)


def is_random(value: str) -> bool:
    """One long word with a stretch in which letters, digits and cases keep alternating."""
    if not re.fullmatch(r"[\w+/=.:~-]{16,}", value, re.ASCII) or is_ordinary(value):
        return False
    stretches = re.findall(r"[A-Za-z\d]{12,}|[\da-f-]{36}", value)
    return any(len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})", each)) >= 3 for each in stretches)


def is_env_file(path: Path) -> bool:
    return bool(_ENV_FILE.fullmatch(path.name)) and path.is_file()


def credentials_in_urls(text: str) -> Iterator[str]:
    for user, password in _URL_LOGIN.findall(text):
        # A token can stand in the user's place.
        for value in (password, "" if len(user) < 20 else user):
            if value and value != "x-oauth-basic":
                yield from (value, unquote(value))
    yield from _URL_PARAMETER.findall(text)


def secret_values(
    variables: Iterable[tuple[str, str]], declared: Collection[str], *, in_secret_file: bool
) -> Iterator[str]:
    for name, value in variables:
        yield from credentials_in_urls(value)
        is_file = value.startswith("/") and os.access(value.replace("\0", ""), os.F_OK)
        if value and not is_file and (name in declared or _looks_secret(name.upper(), value, in_secret_file)):
            yield value


def _looks_secret(name: str, value: str, in_secret_file: bool) -> bool:
    """A name like a secret's is enough. With any other name, the value must look like one."""
    if names_a_secret(name):
        return not is_path(value)
    if not (in_secret_file or may_name_a_secret(name)):
        return False
    return bool(_OPAQUE.search(value)) if is_setting_name(name) else not is_ordinary(value)
