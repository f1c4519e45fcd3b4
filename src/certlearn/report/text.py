"""Users' text, made safe to show."""

import re

# Control codes, and the marks that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text with its control codes spelled out."""
    return _UNPRINTABLE.sub(lambda code: code[0].encode("unicode_escape").decode(), text)
