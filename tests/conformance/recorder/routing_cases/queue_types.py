"""Which arguments each type of queue takes, and the order in which a declaration is checked."""

from collections.abc import Iterator
from typing import Any

from ..steps import Case, alternate, bound, case, exchange, exists, publish, queue, x

_VALUES: dict[str, list[Any]] = {
    "x-message-ttl": [1000],
    "x-expires": [600000],
    "x-max-length": [5],
    "x-max-length-bytes": [5000],
    "x-max-priority": [255],
    "x-overflow": ["reject-publish-dlx"],
    "x-dead-letter-exchange": ["a"],
    "x-single-active-consumer": [True],
    "x-delivery-limit": [3, -1, "3"],
    "x-queue-mode": ["lazy", "default", "idle", 1],
    "x-queue-version": [2, 1, 3, "2"],
    "x-queue-leader-locator": ["balanced", "client-local", "random", "least-leaders", "nearest", 1],
    "x-dead-letter-strategy": ["at-most-once", "at-least-once", "twice"],
    "x-quorum-initial-group-size": [1, -1, "1"],
    "x-max-in-memory-length": [5, 0, -1, "5"],
    "x-max-in-memory-bytes": [5, 0, -1, "5"],
    "x-max-age": ["7D", "30s", 7],
    "x-initial-cluster-size": [1, 0, "1"],
    "x-stream-max-segment-size-bytes": [500000, -1, "5"],
}


def cases() -> Iterator[Case]:
    for kind in ("classic", "quorum", "stream"):
        typed = x(queue_type=kind)
        for name, values in _VALUES.items():
            yield case(
                f"{kind}-{name}",
                [queue(f"q{n}", typed | {name: value}) for n, value in enumerate(values)],
                queue("plain", typed),
                queue("plain", typed | {name: values[0]}),
            )
    yield case(
        "reserved-name-comes-before-arguments",
        queue("amq.mine", x(max_length="5")),
        exchange("amq.mine", "direct", alternate(1)),
    )
    yield case(
        "trace-exchange",
        exists("amq.rabbitmq.trace"),
        bound("amq.rabbitmq.trace", "q", "#"),
        publish("amq.rabbitmq.trace"),
    )
