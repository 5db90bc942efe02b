"""python3 -m api.generator TABLE PREFIX..."""

import argparse
from pathlib import Path

from .table import lines
from .vendors import READERS


def main() -> None:
    parser = argparse.ArgumentParser(description="Rewrites api/TABLE.def from vendor headers.")
    parser.add_argument("table", choices=READERS)
    parser.add_argument("prefixes", nargs="+", type=Path, help="releases, oldest first")
    parser.add_argument("-o", "--output", type=Path, help="write here instead")
    options = parser.parse_args()
    for prefix in options.prefixes:
        if not (prefix / "include").is_dir():
            parser.error(f"{prefix} has no include folder")
    releases = [READERS[options.table](prefix) for prefix in options.prefixes]
    text = "".join(f"{line}\n" for line in lines(options.table, releases))
    (options.output or Path(__file__).parents[1] / f"{options.table}.def").write_text(text)


main()
