"""Where gputap's programs and libraries are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# In a wheel the tree lies inside the package; else the package is TREE/lib/gputap/python/gputap.
TREE = _PACKAGE / "tree" if (_PACKAGE / "tree").is_dir() else _PACKAGE.parents[3]
