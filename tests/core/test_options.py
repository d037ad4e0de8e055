import pytest

from tests.support import SAMPLES


@pytest.mark.parametrize(
    ("option", "first", "second"), [("--shape", "image=1x3x8x8", "image=2x3x8x8"), ("--rename", "image=a", "image=b")]
)
def test_one_name_cannot_be_given_two_values(cli, option, first, second):
    assert "'image' is given two" in cli("opt", SAMPLES / "convnet", option, first, option, second, status=2).err
