"""SLIP frames over a socket or a serial port. Nothing here waits."""

import os
import socket
from contextlib import suppress

import serial
from sliplib import END

from foodsat_shared.link.address import SerialAddress
from foodsat_shared.link.packets import MAX_FRAME_BYTES

READ_BYTES = 2**17
SERIAL_MEND = "Check the device, and that you are in the group `dialout`."


class Wire:
    """Its methods raise OSError once the other end has gone."""

    def __init__(self, port: socket.socket | serial.Serial) -> None:
        if isinstance(port, socket.socket):
            port.setblocking(False)
            port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port, self._descriptor = port, port.fileno()
        # sliplib's Driver would keep an endless frame, and search it anew at each read.
        self._unended = bytearray()
        self.unsent = bytearray()

    def fileno(self) -> int:
        return self._descriptor

    def send(self, frame: bytes) -> None:
        # The first END parts the frame from whatever noise came before it.
        self.unsent += END + frame + END
        self.flush()

    def flush(self) -> None:
        with suppress(BlockingIOError):
            del self.unsent[: os.write(self._descriptor, self.unsent)]

    def receive(self) -> list[bytes]:
        """Call this when there is something to read. An overlong frame comes in parts, each of them bad."""
        try:
            chunk = os.read(self._descriptor, READ_BYTES)
        except BlockingIOError:
            return []
        if not chunk:
            raise ConnectionResetError("the other end closed the link")
        *frames, rest = chunk.split(END)
        if frames and self._unended:
            frames[0], self._unended = bytes(self._unended + frames[0]), bytearray()
        self._unended += rest
        if len(self._unended) > MAX_FRAME_BYTES:
            frames.append(bytes(self._unended))
            self._unended.clear()
        return list(filter(None, frames))

    def close(self) -> None:
        self._port.close()


def open_serial(address: SerialAddress) -> Wire:
    try:
        return Wire(serial.Serial(address.device, address.baud, exclusive=True))
    except ValueError as error:
        raise OSError(str(error)) from None


def describe_link_error(error: OSError) -> str:
    """pyserial repeats the port's name and the error's number in its text."""
    if isinstance(error, serial.SerialException) and error.errno:
        return "another program is using it" if "lock" in str(error) else os.strerror(error.errno)
    return error.strerror or str(error)
