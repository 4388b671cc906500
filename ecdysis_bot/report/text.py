"""Keeps text from models, traces and people from acting as anything but text.

Most of the work is a zero-width space placed inside each sequence that GitHub would act on. That needs no knowledge
of the surrounding Markdown, holds inside code too, and leaves ordinary words as they are.
"""

import re

from ecdysis_bot.common import phrases

_GAP = "\u200b"

_LINE_BREAK = re.compile(r"\r\n?|[\x85\u2028\u2029]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# These get a real space, and may hold non-ASCII filler: .NET's string comparisons can skip invisible characters.
_WORKFLOW_COMMAND = re.compile(
    r"^[^!-~\n]*:(?=[^\x00-\x7f]*:) | (?<=\s):(?=:[a-z]) | \#[^\x00-\x7f]*\#(?=[^\x00-\x7f]*\[)",
    re.MULTILINE | re.VERBOSE,
)

# Each alternative matches up to the place where the gap goes. Markdown drops a backslash before punctuation.
_ACTS = r"""
    @(?![\s@\u200b])                                        # mentions and mail addresses
  | \#(?=\d|\Z) | !(?=\d) | gh(?=\\?-\d)                    # issue references
  | :(?=\\?/\\?/) | www(?=\\?\.)                            # bare links, which can also close an issue
  | \[(?=\s*(?:skip|ci|no|actions)[\s_-]) | skip(?=-checks) # skipping CI
  | (?<![^\W_])/(?=ecdysis) | <(?=!--)                      # the bot's commands and markers
  | ecdysis(?=-[\w-]{1,40}\s*:) | -(?=by\s*:)               # trailers
  | reverts(?=\s+commit)
"""
_MARKUP = r"""
  | <(?=[a-z/!?]|\Z) | &(?=\#?\w+;)                         # HTML and entities
  | \](?=[(:]|\Z) | \[(?=[\[!])                             # links, images, wiki links and alerts
  | (?:```|~~~)[ \t]*(?=mermaid|math|geojson|topojson|stl)  # fences that are drawn
  | \\(?=href|url|includegraphics|unicode|style)            # links and styles in formulas
"""
_IN_COMMIT = re.compile(_ACTS, re.IGNORECASE | re.VERBOSE)
_IN_MARKDOWN = re.compile(_ACTS + _MARKUP, re.IGNORECASE | re.VERBOSE)

_INLINE = re.compile(
    r"""(?P<code>(?<!`)`[^`|]+`(?!`))
      | [\\`*~|$] | (?<![^\W_])_ | _(?![^\W_])
      | ^[-+=>\#] | (?P<number>^\d+)(?P<dot>[.)])(?!\S)""",
    re.VERBOSE,
)


def printable(text: str) -> str:
    """Colour codes are dropped. Other control characters and reordering marks are spelt out."""
    text = _COLOUR.sub("", _LINE_BREAK.sub("\n", text))
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def plain(text: str) -> str:
    """For terminals and logs: printable, and with no workflow commands."""
    return _WORKFLOW_COMMAND.sub(r"\g<0> ", printable(text))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: max(0, limit - 1)].rstrip() + "…"


def commit_safe(text: str, limit: int | None = None) -> str:
    """One line for a commit message or a title."""
    return _IN_COMMIT.sub(rf"\g<0>{_GAP}", _plain_line(text, limit))


def inert(text: str, limit: int | None = None) -> str:
    """One line of Markdown that reads as `text` in a sentence, a list item or a table cell. Simple `code` stays."""
    return _INLINE.sub(_escape, _IN_MARKDOWN.sub(rf"\g<0>{_GAP}", _plain_line(text, limit)))


def quoted(text: str) -> str:
    """A block quote that keeps the text's lists, emphasis and code. Whatever it leaves open ends with the quote."""
    lines = _IN_MARKDOWN.sub(rf"\g<0>{_GAP}", plain(text).strip("\n")).split("\n")
    return "\n".join(f"> {line}" for line in lines)


def fenced(text: str, language: str) -> str:
    return phrases.fenced(_IN_MARKDOWN.sub(rf"\g<0>{_GAP}", plain(text)), language)


def _plain_line(text: str, limit: int | None) -> str:
    # The first cut saves work. The second is needed because spelling out control characters makes text longer.
    return one_line(plain(one_line(text, limit)), limit)


def _escape(match: re.Match[str]) -> str:
    if match["number"]:
        return f"{match['number']}\\{match['dot']}"
    return match["code"] or f"\\{match[0]}"
