"""Topic permissions: patterns for the keys of one exchange."""

from collections.abc import Iterator

from ..steps import USER, VHOST, Case, Step, alternate, bind, case, each, exchange, link, login, publish, queue, undo

ALL = ".*"


def _restricted(write: str, read: str, kind: str = "topic") -> list[Step]:
    """A user who may do anything, except with the keys of exchange `t`."""
    return [exchange("t", kind), exchange("other", "topic"), queue("q"), login(ALL, ALL, ALL, t=(write, read))]


def _uses(*keys: str) -> list[Step]:
    bindings = [binding for key in keys for binding in (bind("t", "q", key), link("t", "other", key))]
    return [*each("t", *keys), *bindings, *map(undo, bindings)]


def cases() -> Iterator[Case]:
    yield case("write-publishes-and-read-binds", _restricted(r"^w\.", r"^r\."), _uses("w.1", "r.1", ""))
    yield case("wildcards-are-plain-text", _restricted(r"^a\.\w+$", r"^a\.\w+$"), _uses("a.b", "a.*", "#"))
    yield case("empty-patterns", _restricted("", ""), _uses("", "a"))
    yield case("username", _restricted("^{username}$", "^{username}-"), _uses(USER, f"{USER}-1", "bob", "{username}"))
    yield case("vhost", _restricted("^{vhost}$", "^{vhost}-"), _uses(VHOST, f"{VHOST}-1", "other", "{vhost}"))
    yield case(
        "variables-repeat", _restricted("^{vhost}/{username}/{vhost}$", ""), each("t", f"{VHOST}/{USER}/{VHOST}", VHOST)
    )
    yield case("unknown-variable", _restricted("^{other}$", ""), each("t", "{other}", ""))
    yield case("dot-in-a-username", _restricted("^{username}$", ""), each("t", USER, USER.replace(".", "x")))
    yield case(
        "line-feed-ends-a-key", _restricted("^a$", ""), each("t", "a\n", "a\n\n", "a\nb", "b\na"), tags=["quirk"]
    )
    for kind in ("direct", "fanout", "headers"):
        yield case(f"ignored-on-{kind}", _restricted("^w$", "^r$", kind), _uses("a"))
    yield case(
        "missing-exchange", queue("q"), exchange("other", "topic"), login(ALL, ALL, ALL, t=("^w$", "^r$")), _uses("a")
    )
    yield case("missing-queue", _restricted("^w$", "^r$"), bind("t", "missing", "a"), bind("t", "missing", "r"))
    yield case(
        "only-the-named-exchange",
        _restricted("^w$", "^r$"),
        link("other", "t", "a"),
        publish("other", "a"),
        exchange("front", "direct", alternate("t")),
        publish("front", "a"),
    )
    yield case("resource-permission-is-needed-too", _restricted(ALL, ALL), login(t=(ALL, ALL)), _uses("a"))
    for header in ("CC", "BCC"):
        yield case(
            f"{header.lower()}-keys",
            _restricted("^w", ""),
            (
                publish("t", key, {header: more})
                for key, more in (("w", ["w2"]), ("w", ["w2", "a"]), ("a", ["w"]), ("w", [1]), ("w", "a"), ("a", "w"))
            ),
        )
