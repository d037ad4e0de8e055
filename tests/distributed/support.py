from pathlib import Path

from tests.support import CORPUS, read

DATA = Path(__file__).parent / "data"


def before(pass_name, case):
    return read(CORPUS / "passes" / pass_name / case / "before.pir")


def replaced(text, old, new, count=1):
    assert old in text
    return text.replace(old, new, count)
