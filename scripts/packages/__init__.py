"""Builds the programs and makes their packages. `scripts/package` runs it."""
