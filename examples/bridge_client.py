"""A peer of a Simbraid `bridge` over TCP, with the standard library alone. docs/bridge.md defines the format.

Run as a program, it drives one car in pipelines/hybrid.yaml: python3 examples/bridge_client.py [PORT]
"""

import hmac
import io
import json
import secrets
import socket
import struct
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

HEAD = struct.Struct("<4sBBBxQHHI")
HELLO, WELCOME, REFUSE, PING, DATA, AGAIN, BYE = range(1, 8)
SIGNAL, EVENTS, TABLE = 1, 2, 3
BOOL, INT, FLOAT, TEXT, ARRAY = range(1, 6)
CODES = {BOOL: "?", INT: "q", FLOAT: "d"}

Columns = Mapping[str, Sequence[Any]]


def text(value: str) -> bytes:
    return struct.pack("<I", len(value.encode())) + value.encode()


def column(name: str, values: Sequence[Any]) -> bytes:
    """Numbers are in the unit that the receiver has, since none is stated."""
    types = {type(value) for value in values}
    kind = TEXT if str in types else ARRAY if list in types else FLOAT if float in types else INT
    kind = BOOL if types == {bool} else kind
    if kind == TEXT:
        cells = b"".join(map(text, values))
    elif kind == ARRAY:
        cells = b"".join(struct.pack(f"<I{len(array)}d", len(array), *array) for array in values)
    else:
        cells = struct.pack(f"<{len(values)}{CODES[kind]}", *values)
    return text(name) + text("") + bytes([kind]) + cells


def unpack(message: bytes) -> tuple[int, dict[str, Columns]]:
    """A message's time in nanoseconds, and the columns of each port."""
    source = io.BytesIO(message)

    def read(layout: str) -> list[Any]:
        return list(struct.unpack(f"<{layout}", source.read(struct.calcsize(f"<{layout}"))))

    def read_text() -> str:
        return source.read(read("I")[0]).decode()

    def read_column(rows: int) -> tuple[str, list[Any]]:
        name, _unit, kind = read_text(), read_text(), read("B")[0]
        if kind in CODES:
            return name, read(f"{rows}{CODES[kind]}")
        return name, [read_text() if kind == TEXT else read(f"{read('I')[0]}d") for _ in range(rows)]

    nanoseconds = read("q")[0]
    ports: dict[str, Columns] = {}
    while source.tell() < len(message):
        port, (_shape, rows, count) = read_text(), read("BII")
        ports[port] = dict(read_column(rows) for _ in range(count))
    return nanoseconds, ports


class Bridge:
    """A client. In lock step, answer each message with one `send` for the same time."""

    def __init__(self, address: tuple[str, int], name: str, mode: str = "lock-step", token: str = "") -> None:
        for attempts_left in reversed(range(300)):
            try:
                self.socket = socket.create_connection(address)
                break
            except ConnectionRefusedError:
                if not attempts_left:
                    raise
                time.sleep(0.1)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream, self.number, self.own_key, self.other_key = self.socket.makefile("rb"), 0, b"", b""
        nonce = secrets.token_hex(16) if token else ""
        self.write(HELLO, json.dumps({"name": name, "mode": mode, "nonce": nonce}).encode())
        welcome = self.read_unchecked()
        other = json.loads(welcome[1])["nonce"]
        if token:
            self.own_key = hmac.digest(token.encode(), f"{nonce} {other}".encode(), "sha256")
            self.other_key = hmac.digest(token.encode(), f"{other} {nonce}".encode(), "sha256")
        self.write(PING)
        self.check(*welcome)

    def write(self, kind: int, payload: bytes = b"") -> None:
        frame = HEAD.pack(b"SBRD", 1, kind, 16 if self.own_key else 0, self.number, 0, 1, len(payload)) + payload
        self.socket.sendall(frame + (hmac.digest(self.own_key, frame, "sha256")[:16] if self.own_key else b""))

    def read_unchecked(self) -> tuple[bytes, bytes, bytes]:
        head = self.stream.read(HEAD.size)
        if len(head) < HEAD.size:
            raise ConnectionError("the bridge has closed the connection")
        _, _, kind, tag_length, _, _, _, length = HEAD.unpack(head)
        payload, tag = self.stream.read(length), self.stream.read(tag_length)
        if kind == REFUSE:
            raise ConnectionError(payload.decode())
        return head, payload, tag

    def check(self, head: bytes, payload: bytes, tag: bytes) -> tuple[int, bytes]:
        """A frame's kind and payload, if it is signed as it should be."""
        if self.other_key and not hmac.compare_digest(tag, hmac.digest(self.other_key, head + payload, "sha256")[:16]):
            raise ConnectionError("a frame is not signed with the token")
        return HEAD.unpack(head)[2], payload

    def messages(self) -> Iterator[tuple[int, dict[str, Columns]]]:
        """Each step's time and ports, until the run ends."""
        while (frame := self.check(*self.read_unchecked()))[0] != BYE:
            if frame[0] == DATA:
                yield unpack(frame[1])
        self.close()

    def send(self, nanoseconds: int, **ports: tuple[int, Columns]) -> None:
        """Sends each port as its shape and its columns. A signal is one column of one value."""
        message = struct.pack("<q", nanoseconds)
        for port, (shape, columns) in ports.items():
            message += text(port) + struct.pack("<BII", shape, len(next(iter(columns.values()))), len(columns))
            message += b"".join(column(name, values) for name, values in columns.items())
        self.write(DATA, message)
        self.number += 1

    def close(self) -> None:
        """Says goodbye, and reads on until the other side has heard it."""
        try:
            self.write(BYE)
            self.socket.shutdown(socket.SHUT_WR)
            self.stream.read()
        except OSError:
            pass
        self.stream.close()
        self.socket.close()


def drive(bridge: Bridge) -> None:
    """Drives east at 8 m/s, and stands for 10 s when a car first comes within 20 m behind."""
    x, before, go_at = 100.0, 0.0, None
    for nanoseconds, ports in bridge.messages():
        now = nanoseconds / 1e9
        if go_at is None and any(0 < x - other < 20 for other in ports.get("vehicles", {}).get("x", [])):
            go_at = now + 10
        speed = 0.0 if go_at is not None and now < go_at else 8.0
        x, before = x + speed * (now - before), now
        car: Columns = {"id": ["van"], "x": [x], "y": [-1.6], "heading": [0.0], "speed": [speed]}
        bridge.send(nanoseconds, vehicles=(TABLE, car))


if __name__ == "__main__":
    drive(Bridge(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 7400), "python"))
