"""The pytest plug-in that finds and runs every kind of test."""
