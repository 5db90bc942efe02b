"""What one release of a vendor's headers declares, in the terms of the tables."""

import re
from dataclasses import dataclass, field


@dataclass
class Member:
    """A parameter, a field or a return value."""

    base: str
    name: str
    const: bool = False
    pointers: int = 0
    length: int = 0  # of an array
    notes: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        spelling = ("const " if self.const else "") + self.base + "*" * self.pointers
        words = [spelling + (f"[{self.length}]" if self.length else ""), self.name]
        words += [f":{key}={value}" if value else f":{key}" for key, value in self.notes.items()]
        return " ".join(words)

    def type_names(self) -> list[str]:
        return [self.base] + ([self.notes["as"]] if "as" in self.notes else [])


@dataclass
class Type:
    kind: str
    size: int
    members: list[Member] = field(default_factory=list)
    values: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        parts = [f"{self.kind} {self.size}", *map(str, self.members)]
        if self.values:
            parts.append(" ".join(f"{name}={value}" for name, value in self.values.items()))
        return "; ".join(parts)


@dataclass
class Function:
    api: str
    members: list[Member]  # the return value and then the parameters; none if not declared
    position: int = -1
    version: str = ""  # of the symbol to interpose

    def __str__(self) -> str:
        return "; ".join(map(str, self.members))


@dataclass
class Release:
    major: int
    functions: dict[str, Function] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)
    aliases: dict[str, tuple[str, str]] = field(default_factory=dict)  # symbol: function, version

    def closure(self, members: list[Member]) -> set[str]:
        """The names of all types that the members lead to."""
        names: set[str] = set()
        waiting = list(members)
        while waiting:
            for name in waiting.pop().type_names():
                if name in self.types and name not in names:
                    names.add(name)
                    waiting += self.types[name].members
        return names


# Enumerators that only count the others.
SENTINEL = re.compile(r"(_MAX|_COUNT|_SIZE|_LAST|Max|Count|End)$|^ncclNum")
NUMBERS = {"signed", "unsigned", "address", "stream", "enum", "flags"}


def same_layout(old: Release, a: Member, new: Release, b: Member, depth: int = 0) -> bool:
    """Whether the newer description prints the older release's value correctly."""
    first, second = old.types.get(a.base), new.types.get(b.base)
    if a.pointers == b.pointers and not first and not second:
        return True
    if a.pointers != b.pointers or not first or not second:
        return all(m.pointers or (t and t.size == 8) for m, t in ((a, first), (b, second)))
    if first.size != second.size or a.length != b.length:
        return False
    if first.kind in NUMBERS and second.kind in NUMBERS:
        return same_values(first, second)
    if first.kind != second.kind:
        return False
    if depth > 8:
        return True
    newer = {member.name: member for member in second.members}
    return all(
        member.name in newer
        and member.notes["at"] == newer[member.name].notes["at"]
        and same_layout(old, member, new, newer[member.name], depth + 1)
        for member in first.members
    )


def same_values(old: Type, new: Type) -> bool:
    return all(
        new.values.get(name, value) == value or SENTINEL.search(name)
        for name, value in old.values.items()
    )
