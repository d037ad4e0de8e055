"""How large and how deep the text of a program may be. Input past these is refused before memory is spent on it."""

MAX_PROGRAM_BYTES = 512 << 20
MAX_PDMODEL_BYTES = 128 << 20
MAX_PROGRAM_LINES = 2_000_000  # of a program in a log
MAX_LINE_BYTES = 64 << 20  # of a line in a log
MAX_PROGRAMS = 100_000  # in one log
# A compressed file may expand to this size, or further while it stays within this ratio.
FREE_EXPANSION_BYTES, MAX_EXPANSION = 1 << 30, 200
MAX_REGION_DEPTH = 100
MAX_BRACKET_DEPTH = 100
MAX_RANK = 32  # NumPy's; Paddle's own is 9
