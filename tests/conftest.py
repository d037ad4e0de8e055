import io
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from pirc.cli.main import run
from pirc.passes import registry

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Reply:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch):
    """Runs a command line in this process, and fails the test unless it exits with `status` (None for any)."""

    def invoke(*arguments, status=0, stdin=b""):
        streams = {name: io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for name in ("stdout", "stderr")}
        with monkeypatch.context() as patch:
            patch.setenv("PIRC_TRACEBACK", "1")
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
            for name, stream in streams.items():
                patch.setattr(sys, name, stream)
            got = run([str(argument) for argument in arguments])
        reply = Reply(got, *(stream.buffer.getvalue().decode(errors="surrogateescape") for stream in streams.values()))
        assert status in (None, got), reply.err or reply.out
        return reply

    return invoke


@pytest.fixture
def forget_loaded_passes(monkeypatch):
    registry.all_passes()
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
