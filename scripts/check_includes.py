"""Checks that the includes in src/ point one way, as docs/architecture.md describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include besides its own files, by the beginning of the path.
COMMON = ("base/", "trace/schema.h", "ring/", "api/")
TOOL = (*COMMON, "support/", "trace/", "counters/")
COMMANDS = (*TOOL, "collect/", "analyze/", "export/", "cli/")
ALLOWED = {
    "base": (),
    "support": ("base/",),
    "ring": ("base/", "trace/schema.h", "api/api.h"),
    "api": ("base/", "trace/schema.h"),
    "trace": (*COMMON, "support/"),
    "counters": ("base/", "support/", "trace/schema.h", "ring/counting.h"),
    "collect": TOOL,
    "analyze": TOOL,
    "export": (*TOOL, "analyze/"),
    "read": TOOL,
    "python": (*TOOL, "analyze/"),
    "cli": COMMANDS,
    "compat/rocprofv3": COMMANDS,
    "services": (*COMMON, "counters/", "support/demangle.h"),
    "guest": (*COMMON, "services/services.h"),
    "compat": (*COMMON, "guest/"),
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.*?)[">]')


def faults(root: Path, file: Path) -> Iterator[str]:
    name = file.relative_to(root).as_posix()
    layer = next((layer for layer in ALLOWED if name.startswith(f"{layer}/")), None)
    if layer is None:
        yield f"{file}: its folder has no rule in {Path(__file__).name}"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        places = (folder / match[1] for folder in (file.parent, root))
        header = next((place.resolve() for place in places if place.exists()), None)
        if header and root in header.parents:
            included = header.relative_to(root).as_posix()
            if not included.startswith((f"{layer}/", *ALLOWED[layer])):
                yield f"{file}:{number}: {layer} may not include {included}"


def main(root: Path) -> int:
    files = sorted(file for file in root.rglob("*") if file.suffix in (".c", ".h", ".S", ".inc"))
    found = [fault for file in files for fault in faults(root, file)]
    print(*found, f"includes: {len(files)} files, {len(found)} faults", sep="\n")
    return int(bool(found))


sys.exit(main(Path(sys.argv[1]).resolve()))
