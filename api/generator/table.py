"""Joins releases into the rows of one table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Optional

from .model import Function, Release, Type, same_layout, same_values

OLDEST, NEWEST = 0, 99
MIN_REGISTERS, MAX_FLOATS, MAX_WORDS = 6, 4, 24  # that the wrappers pass on


@dataclass
class Row:
    release: Release
    function: Function
    first: int
    last: int


def by_major(releases: list[Release]) -> list[Release]:
    """One release for each major version, newest first. Within one, the later given wins."""
    merged: dict[int, Release] = {}
    for release in releases:
        whole = merged.setdefault(release.major, Release(release.major))
        whole.functions |= release.functions
        whole.types |= release.types
    return sorted(merged.values(), key=lambda release: -release.major)


def describes(row: Row, release: Release, function: Function) -> bool:
    """Whether the row also holds for this older function."""
    if function.position not in (-1, row.function.position):
        return False
    old, new = function.members, row.function.members
    if not old or not new:
        return not old
    start = 1 if "status" in new[0].notes else 0
    pairs = zip(old[start:], new[start:])
    return len(old) == len(new) and all(
        a.base == b.base == "void" or same_layout(release, a, row.release, b) for a, b in pairs
    )


def check_passable(name: str, row: Row) -> None:
    """Refuses a function whose values the wrappers would not pass on intact."""
    floats = words = registers = 0
    for index, member in enumerate(row.function.members):
        described = None if member.pointers else row.release.types.get(member.base)
        kinds = {row.release.types[each].kind for each in row.release.closure([member])}
        size = described.size if described else 8
        floating = described is not None and size <= 16 and "float" in kinds
        if (floating and (index == 0 or len(kinds) > 1)) or (
            index == 0 and size > 8 and size != 20
        ):
            raise SystemExit(f"{name}: the wrappers cannot pass {member}")
        floats += floating
        if size <= 8 and not floating and registers < MIN_REGISTERS:
            registers += 1
        else:
            words += (size + 7) // 8
    if floats > MAX_FLOATS or words > MAX_WORDS:
        raise SystemExit(f"{name}: the wrappers cannot pass so many arguments")


def function_rows(majors: list[Release]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for release in majors:
        first = OLDEST if release is majors[-1] else release.major
        last = NEWEST if release is majors[0] else release.major
        for name, function in release.functions.items():
            known = rows.setdefault(name, [])
            if known and function.members and not known[0].function.members:
                known.clear()  # removed from the newer release, which only reserves its id
            if known and describes(known[-1], release, function):
                known[-1].first = first
            else:
                known.append(Row(release, function, first, last))
    return rows


def type_lines(majors: list[Release], rows: list[Row]) -> Iterator[str]:
    """A type's row holds up to its major version, back to the row before it."""
    used = {
        (name, row.release.major)
        for row in rows
        for name in row.release.closure(row.function.members)
    }
    for name in sorted({name for name, _ in used}):
        lines = []
        newer: Optional[Type] = None
        for release in (each for each in majors if (name, each.major) in used):
            described = release.types[name]
            same_names = newer and newer.values and same_values(described, newer)
            if str(described) != str(newer) and not same_names:
                lines.append(f'TYPE("{name}", {release.major if newer else NEWEST}, "{described}")')
                newer = described
        yield from reversed(lines)


def inserted_lines(releases: list[Release]) -> Iterator[str]:
    """Entries that were put into the middle of an HSA table, and its length from then on."""
    seen = set(releases[0].functions)
    for release in releases[1:]:
        lengths = Counter(function.api for function in release.functions.values())
        for name, function in release.functions.items():
            old = (release.functions[each] for each in seen if each in release.functions)
            if name not in seen and any(
                each.api == function.api and each.position > function.position for each in old
            ):
                yield f"INSERTED({name}, {lengths[function.api]})"
        seen |= set(release.functions)


def lines(table: str, releases: list[Release]) -> Iterator[str]:
    """releases go from the oldest to the newest."""
    majors = by_major(releases)
    rows = function_rows(majors)
    versions = {n: f.version for r in releases for n, f in r.functions.items() if f.version}
    yield "/* Refreshed by api/generator. docs/apis.md explains the rows. */"
    for name, variants in rows.items():
        for row in variants:
            function, version = row.function, versions.get(name, "")
            if not table.startswith("cuda_driver"):
                check_passable(name, row)
            # An older row has a symbol of its own only where each major version has one.
            if row is not variants[0] and version != "libcudart.so":
                version = ""
            yield (
                f"{'FUNCTION' if row is variants[0] else 'OLDER'}({name}, {function.api}, "
                f'{function.position}, {row.first}, {row.last}, "{version}", "{function}")'
            )
    aliases = {symbol: alias for each in releases for symbol, alias in each.aliases.items()}
    for symbol, (name, version) in sorted(aliases.items()):
        yield f'ALIAS({name}, {symbol}, "{version}")'
    if table == "hsa":
        yield from inserted_lines(releases)
    yield from type_lines(majors, [row for variants in rows.values() for row in variants])
