"""Tools that make packages, and that compare or freeze the ABI."""
