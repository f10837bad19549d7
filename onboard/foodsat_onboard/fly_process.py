"""A client of `foodsat-fly`, for a build of libfoodsat that this Python cannot load."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from foodsat_onboard.native import check
from foodsat_shared import FoodsatError


class FlyProcess:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )

    def __enter__(self) -> "FlyProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.communicate()

    def ask(self, verb: str, *numbers: int, payload: bytes = b"") -> tuple[list[int], bytes]:
        """Return the reply's numbers and bytes. docs/reference/foodsat-fly.md lists the verbs."""
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        # A program that has ended shows as a missing reply.
        with suppress(BrokenPipeError):
            requests.write(f"{verb} {' '.join(map(str, (*numbers, len(payload))))}\n".encode() + payload)
            requests.flush()
        if not (words := replies.readline().split()):
            raise FoodsatError(f"foodsat-fly: it ended with status {self.process.wait()} during `{verb}`.")
        *answer, size = map(int, words[1:])
        if words[0] != b"ok":
            check(answer[0], verb)
        return answer, replies.read(size)
