import sys
from pathlib import Path

import pytest

from harness import ROOT, run


@pytest.mark.parametrize(
    ("include", "status"),
    [('"trace/schema.h"', 0), ('"trace/reader.h"', 1), ('"../trace/reader.h"', 1)],
)
def test_the_guest_may_include_the_schema_but_not_the_reader(include, status):
    for name in ("trace/schema.h", "trace/reader.h", "guest/a.c"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("guest/a.c").write_text(f"#include {include}\n")
    result = run(sys.executable, ROOT / "scripts/check_includes.py", ".", status=status)
    assert ("a.c:1: guest may not include trace/reader.h" in result.stdout) == bool(status)
