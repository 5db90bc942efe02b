"""Refreshes the tables in api/ from vendors' headers. See docs/apis.md."""
