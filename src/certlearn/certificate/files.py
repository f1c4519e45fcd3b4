"""Writing a file so that it is either whole or not there."""

import os
import shutil
from pathlib import Path

from certlearn.errors import InputError


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or pipe such as /dev/stdout is written to, never replaced.
            Path(path).write_text(text, encoding="utf-8")
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".certlearn-{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="\n") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None
