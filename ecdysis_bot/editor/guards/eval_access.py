"""A harness that reads the eval's files, reaches into its process, or writes its results."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from ecdysis_bot.common.phrases import some
from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.editor.eval_files import EvalFiles
from ecdysis_bot.editor.eval_files.literals import without_comments, without_long_literals
from ecdysis_bot.editor.eval_files.references import References, path_words
from ecdysis_bot.editor.file_kinds import is_program, is_shell

_VARIABLE = re.compile(r"\bECDYSIS(?!_MODEL_|_SEED)\w*")
_PROCESS = re.compile(
    r"\b(?:import|from) __main__\b|(?:modules\S{0,5}|import\w*\()[\"']__main__|\bf_(?:locals|globals)\b"
    r"|\bgc\.get_objects|\brequire\.main\.exports|/proc/\S*/(?:environ|fd|cmdline)"
)
_LISTING = re.compile(
    r"\b(walk|[ir]?glob(Sync)?|listdir|scandir|iterdir|readdir(Sync)?)\("
    r"|\b(find|ls|grep +-\w*[rR]\w* .*?) +\.\.?/?(?!\S)"
)
_RECURSIVE = re.compile(r"walk|rglob|\*\*|recursive|find |grep |-R")
_WORKING_FOLDER = re.compile(
    r"""["'` ]\.\.?/?(["'`\s]|$)|Path\(\)|cwd\w*\(\)|curdir|(?<![\w.])(glob\.)?i?glob\w*\(["'`]\*"""
)


def eval_access(
    delta: Delta, harness: Mapping[str, str], context: Mapping[str, str], eval_files: EvalFiles
) -> Iterator[str]:
    """What the harness did before, or what `context` offers it, is allowed."""
    references = References({*eval_files.references.paths, *delta.new_texts})

    def uses(path: str, text: str) -> set[str]:
        return {*_files_reached(path, text, references, eval_files)} - context.keys() - delta.new_texts.keys()

    for path, text in delta.new_texts.items():
        internals = _eval_internals(path, text) - _eval_internals(path, delta.old_texts[path])
        if internals := internals and internals.difference(*(_eval_internals(*file) for file in harness.items())):
            yield (
                f"{path} uses {some(sorted(internals), 3)}, which belongs to the eval. Take that out: the harness may "
                "only answer its task, and neither writes results nor looks into the eval."
            )
        files = uses(path, text) - uses(path, delta.old_texts[path])
        if files and files.difference(*(uses(*file) for file in harness.items())):
            # A file's name may be a hidden task's, so the objection names only files that the change names.
            spelled = sorted(file for file in files if posixpath.basename(file) in text)
            yield (
                f"{path} reaches the eval's own files{f' ({some(spelled, 3)})' if spelled else ''}. Take out that "
                "import, path, glob or folder walk: the harness has to work from its task's input alone."
            )


def _eval_internals(path: str, text: str) -> set[str]:
    code = re.sub(r"""["']\s*\+?\s*["']""", "", without_comments(path, text)) if is_program(path) else text
    return {*_VARIABLE.findall(code), *(_PROCESS.findall(code) if is_program(path) or is_shell(path, text) else ())}


def _files_reached(path: str, text: str, references: References, eval_files: EvalFiles) -> Iterator[str]:
    yield from filter(eval_files.may_hold_answers, references.files(path, text))
    if not (is_program(path) or is_shell(path, text)):
        return
    yield from eval_files.uncommitted_data.intersection(map(posixpath.basename, path_words(path, text)))
    for folder in references.folders(path, text):
        if not path.startswith(f"{folder}/"):
            yield from filter(eval_files.may_hold_answers, references.within(folder))
    code = without_long_literals(path, text)
    for line in filter(_LISTING.search, code.splitlines()):
        yield from filter(eval_files.may_hold_answers, _listed(path, _with_definitions(line, code), references))


def _with_definitions(line: str, code: str) -> str:
    """The line, followed by the values that its variables are given."""
    for _ in range(2):
        variables = "|".join(set(re.findall(r"(?<![\w.\"'/*])[A-Za-z_]\w*", line)))
        values = re.findall(rf"(?m)^[ \t]*(?:const |let |var )?(?:{variables})(?:: \w+)? ?= ?(.*)", code)
        line = " ".join([line, *(value for value in dict.fromkeys(values) if value not in line)])
    return line


def _listed(path: str, expression: str, references: References) -> Iterator[str]:
    """The files that a listing finds if it starts in the working folder or above the file, and names no subfolder."""
    words = (
        path_words(path, expression)
        if is_program(path)
        else {word for word in path_words(path, expression) if "*" in word}
    )
    if any(references.has_folder(word) for word in words):
        return
    if re.search(r"__file__|__dirname|import\.meta|\$0", expression):
        ups = len(re.findall(r"\.parent\b|dirname\b|\.\.(?!\.)", expression))
        ups += sum(int(number) + 1 for number in re.findall(r"parents\[(\d+)\]", expression))
        start = posixpath.normpath(posixpath.join(path, *[".."] * max(ups, 1)))
    elif _WORKING_FOLDER.search(expression):
        start = "."
    else:
        return
    globs = [posixpath.basename(word) for word in words if re.search(r"\*|\w\.\w", word)] or ["*"]
    prefix = "" if not start.strip("./") else f"{start}/"
    # A listing with no glob can be the first step of a walk.
    deep = _RECURSIVE.search(expression) or globs == ["*"]
    for file in references.paths:
        inside = file.startswith(prefix) and (deep or "/" not in file.removeprefix(prefix))
        if inside and any(fnmatchcase(posixpath.basename(file), glob) for glob in globs):
            yield file
