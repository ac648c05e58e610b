"""Terminal output of text that may contain content from users' documents."""

import re
from typing import TextIO

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_escaped(*parts: object, file: TextIO | None = None) -> None:
    """Print each of `parts` on its own line, escaping control and bidirectional characters."""
    text = "\n".join(map(str, parts))
    print(CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text), file=file, flush=True)
