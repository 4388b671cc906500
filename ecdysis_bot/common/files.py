"""A harness's files and changes to them. Paths are `/`-separated and relative to the config's folder."""

from collections.abc import Mapping

from pydantic import ConfigDict

from ecdysis_bot.common.frozen import Frozen

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"
"""How the file starts that git holds in place of one in Git LFS."""


class File(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    content: bytes
    mode: str = REGULAR

    @property
    def is_plain(self) -> bool:
        return self.mode in (REGULAR, EXECUTABLE)

    @property
    def text(self) -> str | None:
        """None for a link, a submodule or anything that is not UTF-8 text."""
        try:
            return self.content.decode() if self.is_plain and b"\0" not in self.content else None
        except UnicodeDecodeError:
            return None


def is_prose(path: str) -> bool:
    return path.endswith((".md", ".txt", ".j2", ".jinja", ".prompt"))


Files = Mapping[str, File]

Changes = Mapping[str, File | None]
"""Each changed path with its new state; None deletes it."""


def changed(files: Files, changes: Changes) -> dict[str, File]:
    return {path: file for path, file in {**files, **changes}.items() if file}
