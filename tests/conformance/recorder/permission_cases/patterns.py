"""How a permission's pattern is read."""

from collections.abc import Iterator

from ..steps import Case, case, login, queue

PATTERNS = {
    "empty": ("", ["q", " "]),
    "unanchored": ("jo.s", ["jobs", "my.jobs.eu", "Jobs", "job"]),
    "alternatives": ("^a|b$", ["ax", "xb", "xa", "bx"]),
    "look-ahead": (r"^(?!admin\.).*", ["admin.q", "admin", "q.admin.q"]),
    "look-behind": (r"(?<!\.secret)$", ["q.secret", "q.public"]),
    "back-reference": (r"^(\w+)\.\1$", ["a.a", "a.b"]),
    "case-folding": ("(?i)^jobs$", ["JOBS", "job"]),
    "posix-class": ("^[[:digit:]]+$", ["12", "1a"]),
    "variables-are-plain-text": ("^{username}$", ["{username}", "q"]),
    "literal-beyond-ascii": ("^café$", ["café", "cafe"]),
    "repeat-takes-the-last-byte": ("^é+$", ["é", "éé"]),
    "class-holds-bytes": ("^[a-zé]+$", ["café", "cafè"]),
    "escaped-beyond-ascii": (r"^(?!x)caf\é$", ["café", "cafe"]),
    "dot-is-one-byte": ("^caf.$", ["café", "cafe"]),
    "two-dots-are-two-bytes": ("^caf..$", ["café", "cafe"]),
    "negated-class-takes-any-byte": (r"^[^.]+$", ["café", "日本", "a.é"]),
    "digits-are-ascii": (r"^\d+$", ["12", "١٢"]),
    "words-are-ascii": (r"^\w+$", ["cafe", "café", "日本"]),
    "case-folding-is-ascii": ("(?i)^é$", ["é", "É"]),
}


def cases() -> Iterator[Case]:
    for name, (pattern, names) in PATTERNS.items():
        yield case(name, login(configure=pattern), map(queue, names))
