"""The board as the host sees it: it can be asked things, and is found again after a break."""

import struct
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict

from foodsat_ground.hil.link.transport import BoardFault, Link, LinkBroken
from foodsat_shared.link.messages import CUE_READERS, Command

Result = TypeVar("Result")
PrintableText = Annotated[str, AfterValidator(lambda text: "".join(filter(str.isprintable, text[:200])))]

MAX_BREAKS_IN_A_ROW = 8


class Status(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    boot: PrintableText
    live: PrintableText | None = None
    previous: PrintableText | None = None
    name: PrintableText = ""
    machine: PrintableText = ""
    software: PrintableText = ""
    kernel: PrintableText | None = None
    emulated: bool = False
    has_frames: bool = False
    allows_faults: bool = False
    repairs: int = 0
    memory_kib: int | None = None
    peak_memory_kib: int | None = None
    temperature_c: float | None = None
    throttled: int | None = None


class Remote:
    def __init__(self, link: Link, connect_timeout_s: float | None = None) -> None:
        self.link = link
        self.breaks: list[str] = []  # the cause of each
        self.boots: list[str] = []
        self._breaks_in_a_row = 0
        link.open(connect_timeout_s or link.timeout_s)

    def ask(self, command: Command, body: bytes, read: Callable[[bytes], Result]) -> Result:
        reply = self.link.ask(command, body)
        if command == Command.PIECE or command in CUE_READERS:
            self._breaks_in_a_row = 0
        try:
            return read(reply)
        except (ValueError, struct.error):
            raise BoardFault(
                f"The board's reply to {command.name} is malformed. docs/reference/link-messages.md gives "
                "its bytes."
            ) from None

    def tell(self, command: Command, body: bytes = b"") -> None:
        self.link.ask(command, body)

    def status(self) -> Status:
        return self.retry(self.ask_status)

    def ask_status(self) -> Status:
        status = self.ask(Command.STATUS, b"", Status.model_validate_json)
        if status.boot not in self.boots:
            self.boots.append(status.boot)
        return status

    def restart(self) -> None:
        """The next command then meets the break, as it would after a power cut."""
        try:
            self.tell(Command.RESTART)
        except LinkBroken as error:
            self.breaks.append(str(error))

    def roll_back(self) -> Status:
        before = self.status()

        def roll_back_once() -> None:
            if self.ask_status().live == before.live:
                self.tell(Command.ROLL_BACK)

        self.retry(roll_back_once)
        return self.status()

    def retry(self, action: Callable[[], Result], recover: Callable[[], object] | None = None) -> Result:
        """Do `action`. After a break, open the link again, call `recover`, and do it anew."""
        self._breaks_in_a_row = 0
        while True:
            try:
                if not self.link.is_open:
                    self.link.open(self.link.timeout_s)
                    self.ask_status()
                    if recover:
                        recover()
                return action()
            except LinkBroken as error:
                self.breaks.append(str(error))
                self._breaks_in_a_row += 1
                if self._breaks_in_a_row >= MAX_BREAKS_IN_A_ROW:
                    raise BoardFault(
                        f"The link broke {MAX_BREAKS_IN_A_ROW} times at the same command: {error}. "
                        "Read the server's log."
                    ) from None
