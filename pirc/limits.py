"""How large and how deep the text of a program may be. Input past these is refused before memory is spent on it."""

MAX_PROGRAM_BYTES = 512 << 20
MAX_REGION_DEPTH = 100
MAX_BRACKET_DEPTH = 100
