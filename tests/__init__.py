"""The test suite; see docs/building.md."""
