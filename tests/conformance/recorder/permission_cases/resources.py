"""Which of configure, write and read each operation needs, and on which names."""

from collections.abc import Iterator
from itertools import product

from ..steps import (
    Case,
    Step,
    alternate,
    bind,
    case,
    consume,
    delete_exchange,
    delete_queue,
    exchange,
    exists,
    get,
    link,
    login,
    policy,
    publish,
    purge,
    queue,
    undo,
    x,
)

ALL = ".*"


def cases() -> Iterator[Case]:
    yield from _every_grant()
    yield from _bindings()
    yield from _diversions()
    yield from _special_names()


def _objects() -> list[Step]:
    return [exchange("from", "direct"), exchange("to", "direct"), queue("q")]


def _uses(source: str, destination: str, name: str) -> list[Step]:
    """Every operation but declaring."""
    bindings = [bind(source, name), link(source, destination)]
    return [
        exists(source),
        queue(name, passive=True),
        *bindings,
        *map(undo, bindings),
        publish(source),
        *get(name),
        consume(name, "c"),
        purge(name),
        delete_queue(name),
        delete_exchange(source),
    ]


def _every_grant() -> Iterator[Case]:
    for grants in product(("", ALL), repeat=3):
        name = "-".join(access for access, it in zip(("configure", "write", "read"), grants, strict=True) if it)
        user = login(grants[0], grants[1], grants[2])
        declarations = [*_objects(), exchange("new", "direct"), queue("new")]
        yield case(name or "nothing", _objects(), user, declarations, _uses("from", "to", "q"))
        yield case(f"{name or 'nothing'}-on-missing-things", user, _uses("from", "to", "q"))
    yield case("no-entry", {"op": "login"})
    yield case("topic-entry-alone", {"op": "login", "topics": [{"exchange": "amq.topic", "write": ALL, "read": ALL}]})
    yield case(
        "refusal-comes-before-inequivalence",
        _objects(),
        login(),
        exchange("from", "topic"),
        queue("q", x(max_length=1)),
        queue("new", x(max_length=-1)),
    )


def _bindings() -> Iterator[Case]:
    for name, binding, destination in (("queue", bind("from", "q"), "^q$"), ("exchange", link("from", "to"), "^to$")):
        ends = product(("^from$", destination), repeat=2)
        yield case(
            f"binding-to-{name}",
            _objects(),
            *([login(write=write, read=read), binding, undo(binding)] for write, read in ends),
        )
    yield case(
        "only-the-first-exchange-needs-write",
        _objects(),
        link("from", "to"),
        bind("to", "q"),
        login(write="^from$"),
        publish("from"),
        publish("to"),
    )


def _diversions() -> Iterator[Case]:
    def with_alternate(target: str) -> Step:
        return exchange("it", "direct", alternate(target))

    def with_dead_letters(target: str) -> Step:
        return queue("it", x(dead_letter_exchange=target))

    for name, declare, delete in (
        ("alternate", with_alternate, delete_exchange("it")),
        ("dead-letter", with_dead_letters, delete_queue("it")),
    ):
        ends = product(("", "^it$", "^target$"), repeat=2)
        yield case(
            f"{name}-when-new", *([login("^it$", write, read), declare("target"), delete] for write, read in ends)
        )
        yield case(
            f"{name}-when-redeclared",
            declare("target"),
            *(
                [login("^it$", write, read), declare("target"), declare("other")]
                for write, read in product(("", ALL), repeat=2)
            ),
        )
        yield case(
            f"{name}-is-the-default-exchange",
            *([login("^it$", write, "^it$"), declare(""), delete] for write in ("", "^$", r"^amq\.default$")),
        )
    yield case(
        "diversions-by-policy-need-nothing",
        policy("p", "^it$", {"alternate-exchange": "target", "dead-letter-exchange": "target"}),
        login("^it$"),
        exchange("it", "direct"),
        queue("it"),
    )


def _special_names() -> Iterator[Case]:
    yield case(
        "default-exchange",
        queue("q"),
        *([login(write=write), publish("", "q")] for write in ("", "^$", "^q$", r"^amq\.default$")),
    )
    yield case(
        "default-exchange-stays-reserved",
        _objects(),
        login(ALL, ALL, ALL),
        exchange("", "direct"),
        exists(""),
        bind("", "q"),
        link("from", ""),
        delete_exchange(""),
    )
    yield case(
        "built-in-exchanges",
        *(
            [
                login(it, it, it),
                exists("amq.direct"),
                exchange("amq.direct", "direct"),
                publish("amq.direct"),
                publish("amq.rabbitmq.trace"),
            ]
            for it in ("", ALL)
        ),
    )
    yield case(
        "unnamed-queue",
        *([login(configure), queue("", exclusive=True)] for configure in ("", "^$", "^q$", r"^amq\.gen-")),
    )
    yield case(
        "unnamed-queue-that-dead-letters",
        *(
            [login(r"^amq\.gen-", "^target$", read), queue("", x(dead_letter_exchange="target"), exclusive=True)]
            for read in ("^$", r"^amq\.gen-")
        ),
    )
