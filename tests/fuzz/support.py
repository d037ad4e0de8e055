"""Short spellings of small programs."""

from tests.writer import text_of

T = "tensor<2xf32>"


def program(*ops):
    return text_of("\n".join(ops))


def data(type=T, name="x", result="%0"):
    return f'{result} = data() {{name:"{name}"}} -> {type}'


def fetch(value, type=T, name="y"):
    return f'%99 = fetch({value}) {{name:"{name}"}} -> {type}'
