"""A policy with a key that the queue's type lacks."""

from collections.abc import Iterator
from typing import Any

from ..steps import Case, case, depth, policy, purge, queue, send
from .common import AS_QUORUM, POLICY, QUORUM

KEYS: dict[str, Any] = {
    "alternate-exchange": "x",
    "consumer-timeout": 600_000,
    "dead-letter-exchange": "x",
    "dead-letter-routing-key": "k",
    "dead-letter-strategy": "at-most-once",
    "delivery-limit": 5,
    "expires": 600_000,
    "initial-cluster-size": 1,
    "max-age": "1D",
    "max-in-memory-bytes": 1000,
    "max-in-memory-length": 1000,
    "max-length-bytes": 1000,
    "message-ttl": 600_000,
    "overflow": "drop-head",
    "queue-leader-locator": "balanced",
    "queue-master-locator": "client-local",
    "queue-mode": "lazy",
    "queue-version": 2,
    "stream-filter-size-bytes": 32,
    "stream-max-segment-size-bytes": 1_000_000,
    "target-group-size": 1,
}


def cases() -> Iterator[Case]:
    """The depth tells which policy applied: 1 for the weak one, 2 for the strong one."""
    fill = [*send("q", "a b c"), depth("q"), purge("q")]
    weak = policy("weak", "^q$", {"max-length": 1})
    strong = {key: policy("strong", "^q$", {"max-length": 2, key: value}, 1) for key, value in KEYS.items()}

    yield case(
        "unsupported-key-lets-a-weaker-policy-apply", queue("q"), weak, strong["delivery-limit"], fill, tags=POLICY
    )
    each_key = [step for it in strong.values() for step in (it, *fill)]
    yield case("each-key-on-a-classic-queue", queue("q"), weak, each_key, tags=POLICY)
    yield case("each-key-on-a-quorum-queue", queue("q", AS_QUORUM), weak, each_key, tags=POLICY + QUORUM)
