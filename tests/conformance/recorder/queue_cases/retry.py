"""The topology that leveret's `Retry` expands into, and the overflow mode that a quorum work queue lacks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ..steps import (
    Case,
    Step,
    advance,
    alternate,
    bind,
    case,
    dead_letter,
    depth,
    exchange,
    get,
    link,
    queue,
    reject,
    send,
    take,
    worker,
    x,
)
from .common import AS_QUORUM, QUORUM, TIMED, with_dead_queue


def cases() -> Iterator[Case]:
    for kind, arguments, tags in (("classic", {}, TIMED), ("quorum", AS_QUORUM, TIMED + QUORUM)):
        yield case(
            f"{kind}-rejected-until-parked",
            _expansion(arguments),
            worker(1, "work"),
            send("work", "job"),
            reject(1, ch=1),
            depth("work.retry.1"),
            advance(2000),
            reject(2, ch=1),
            advance(2000),
            depth("work.retry.2"),
            advance(2000),
            reject(3, ch=1),
            take("work.parked", 2),
            _depths(),
            tags=[*tags, "quirk"] if kind == "quorum" else tags,
        )
        yield case(
            f"{kind}-expired-is-parked-at-once",
            _expansion(arguments),
            send("work", "job", expiration="1000"),
            advance(2000),
            take("work.parked", 2),
            _depths(),
            tags=tags,
        )
    # One case for each failure keeps clear of the quirk, which shows only when a rejected message comes back.
    ladder = ("work", "work.retry.1", "work.retry.2", "work.parked")
    for failure, (source, target) in enumerate(pairwise(ladder), 1):
        yield case(
            f"quorum-failure-{failure}",
            _expansion(AS_QUORUM),
            send(source, "job"),
            advance(4000),
            get("work"),
            reject(1),
            take(target),
            tags=TIMED + QUORUM,
        )
    yield case(
        "quorum-rejections-show-as-a-delivery-count",
        queue("q", AS_QUORUM | dead_letter("q") | x(delivery_limit=1)),
        worker(1, "q"),
        send("q", "a"),
        [reject(n, ch=1) for n in (1, 2, 3)],
        reject(4, requeue=True, ch=1),
        tags=[*QUORUM, "quirk"],
    )
    yield case(
        "quorum-reject-publish-dlx",
        with_dead_queue(queue_type="quorum", max_length=2, overflow="reject-publish-dlx"),
        send("q", "a b c d e"),
        take("q", 3),
        take("dead", 4),
        tags=QUORUM,
    )


def _expansion(work_arguments: dict[str, Any]) -> list[Step]:
    """Queue `work` with delays of 1 s and 3 s. `retry.rs` checks that `Retry` declares just this."""

    def delay(name: str, ms: int) -> Step:
        way_back = x(dead_letter_exchange="work.retry.return", dead_letter_routing_key=name)
        return queue(name, x(message_ttl={"i64": ms}) | way_back)

    def died(reason: str) -> dict[str, Any]:
        return x(match="all-with-x", last_death_reason=reason)

    return [
        exchange("work.retry", "headers", internal=True),
        exchange("work.retry.next", "direct", alternate("work.retry.first"), internal=True),
        exchange("work.retry.first", "fanout", internal=True),
        exchange("work.retry.return", "fanout", internal=True),
        queue("work", work_arguments | x(dead_letter_exchange="work.retry")),
        queue("work.parked"),
        delay("work.retry.1", 1000),
        delay("work.retry.2", 3000),
        bind("work.retry.first", "work.retry.1"),
        bind("work.retry.return", "work"),
        bind("work.retry.next", "work.retry.2", "work.retry.1"),
        bind("work.retry.next", "work.parked", "work.retry.2"),
        link("work.retry", "work.retry.next", args=died("rejected")),
        *(bind("work.retry", "work.parked", args=died(it)) for it in ("expired", "maxlen", "delivery_limit")),
    ]


def _depths() -> list[Step]:
    """Shows that no copy is left on the way."""
    return [depth(name) for name in ("work", "work.retry.1", "work.retry.2")]
