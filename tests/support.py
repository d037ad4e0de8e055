"""Where the test data lives."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "tests" / "corpus"
SAMPLES = ROOT / "samples"


def read(path):
    """A file's text, with its line ends as they are."""
    return path.read_bytes().decode()


def cases(pattern):
    """The corpus paths that match. A pattern that matches nothing would make its test pass by default."""
    found = sorted(CORPUS.glob(pattern))
    assert found, pattern
    return found


def case_id(path):
    return str(path.relative_to(CORPUS))
