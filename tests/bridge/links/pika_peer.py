"""The other end of pika.rs and unreadable.rs. Usage: pika_peer.py publish|check|FLAW URL QUEUE"""

import struct
import sys
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Self

try:
    import pika
    from pika.adapters.blocking_connection import BlockingChannel
except ImportError:
    sys.exit(f"{sys.executable} has no pika: install it, or set LEVERET_PYTHON to a Python that has it")

BODY = bytes(range(256))


def sized(content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + content


def field(name: str, wire: bytes) -> bytes:
    return bytes([len(name)]) + name.encode() + wire


# What pika reads, and the tag and bytes on the wire, because Python has one integer and one float.
HEADERS: dict[str, tuple[object, bytes]] = {
    "void": (None, b"V"),
    "bool": (True, b"t\x01"),
    "i8": (-(2**7), b"b\x80"),
    "u8": (2**8 - 1, b"B\xff"),
    "i16": (-(2**15), b"s\x80\x00"),
    "u16": (2**16 - 1, b"u\xff\xff"),
    "i32": (-(2**31), b"I\x80\x00\x00\x00"),
    "u32": (2**32 - 1, b"i\xff\xff\xff\xff"),
    "i64": (-(2**63), b"l\x80" + bytes(7)),
    "f32": (1.5, b"f" + struct.pack(">f", 1.5)),
    "f64": (-0.1, b"d" + struct.pack(">d", -0.1)),
    "decimal": (Decimal("123.45"), b"D" + struct.pack(">BI", 2, 12345)),
    "str": ("é", b"S" + sized("é".encode())),
    "bytes": (b"ab", b"x" + sized(b"ab")),
    "timestamp": (datetime.fromtimestamp(1_700_000_000, UTC), b"T" + struct.pack(">Q", 1_700_000_000)),
    "array": ([1, None], b"A" + sized(b"b\x01V")),
    "table": ({"k": [1]}, b"F" + sized(field("k", b"A" + sized(b"u\x00\x01")))),
}
FIELDS = [field(name, wire) for name, (_, wire) in HEADERS.items()]
PROPERTIES: dict[str, Any] = {
    "content_type": "application/octet-stream",
    "content_encoding": "identity",
    "correlation_id": "correlation",
    "reply_to": "replies",
    "message_id": "message",
    "type": "sample",
    "app_id": "app",
    "priority": 7,
    "expiration": "600000",
    "timestamp": 1_600_000_000,
    "delivery_mode": 2,
}


class WireProperties(pika.BasicProperties):
    """Sends `wire` in place of an empty table of headers, and keeps there the bytes that it receives."""

    wire = b""

    def encode(self) -> list[bytes]:
        flags, *values = super().encode()
        return [flags, b"".join(values).replace(sized(b""), sized(self.wire), 1)]

    def decode(self, encoded: bytes, offset: int = 0) -> Self:
        self.wire = bytes(encoded[offset:])
        super().decode(encoded, offset)
        return self


def publish(channel: BlockingChannel, queue: str, user: str) -> None:
    full = WireProperties(headers={}, user_id=user, **PROPERTIES)
    full.wire = b"".join(FIELDS)
    not_utf8 = WireProperties(headers={})
    not_utf8.wire = field("str", b"S" + sized(b"\xff"))
    channel.confirm_delivery()
    for body, properties in [(BODY, full), (b"", pika.BasicProperties()), (b"", not_utf8)]:
        channel.basic_publish("", queue, body, properties, mandatory=True)


def publish_flawed(channel: BlockingChannel, exchange: str, flaw: str) -> None:
    """Publishes a message that RabbitMQ accepts, and that lapin cannot read, at once or when it has grown."""
    nested = b"V"
    for _ in range(100):
        nested = b"A" + sized(nested)
    properties = WireProperties(headers={}, correlation_id=b"\xff" if flaw == "property" else None)
    properties.wire = {
        "key": b"",
        "property": b"",
        "header-name": b"\x01\xffV",
        "nesting": field("h", nested),
        # The frame takes 8 bytes, the content header 14, the table 4, and the field's name and tag 7.
        "full-frame": field("h", b"S" + sized(b"x" * (pika.spec.FRAME_MAX_SIZE - 33))),
    }[flaw]
    key: Any = b"\xff" if flaw == "key" else "key"  # pika sends bytes too, though its types say str.
    channel.confirm_delivery()
    channel.basic_publish(exchange, key, b"", properties, mandatory=True)


def expect(channel: BlockingChannel, queue: str, body: bytes, properties: dict[str, Any]) -> bytes:
    """Takes a message that must have exactly this content, and returns its properties' bytes."""
    method, received, received_body = channel.basic_get(queue, auto_ack=True)
    assert method is not None and isinstance(received, WireProperties), "the queue is empty"
    assert (method.routing_key, received_body) == (queue, body), (method, received_body)
    present = {name: value for name, value in vars(received).items() if value is not None and name != "wire"}
    assert present == properties, f"{present}\nis not\n{properties}"
    return received.wire


def check(channel: BlockingChannel, queue: str, user: str) -> None:
    pika.spec.props[WireProperties.INDEX] = WireProperties
    headers = {name: value for name, (value, _) in HEADERS.items()}
    wire = expect(channel, queue, BODY, PROPERTIES | {"user_id": user, "headers": headers})
    for expected in FIELDS:
        assert expected in wire, f"{expected!r} is not in {wire!r}"
    expect(channel, queue, b"", {})


def main(verb: str, url: str, queue: str) -> None:
    parameters = pika.URLParameters(url)
    assert isinstance(parameters.credentials, pika.PlainCredentials)
    user = str(parameters.credentials.username)
    with pika.BlockingConnection(parameters) as connection:
        if action := {"publish": publish, "check": check}.get(verb):
            action(connection.channel(), queue, user)
        else:
            publish_flawed(connection.channel(), queue, verb)


if __name__ == "__main__":
    main(*sys.argv[1:])
