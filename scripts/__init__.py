"""Tools for working on oxSYCL. Run one from the top folder, as `python3 -m scripts.check.fuzz`."""
