"""Writes SYCL programs of random kernels, which check each kernel against a plain host loop.

A kernel depends on its seed alone. Its behaviour is defined: each expression carries its range of
values, so signed arithmetic is used only where it cannot overflow; work-items write only to places
of their own; and a barrier stands only where its whole group arrives.

Each module builds on the one before: `expressions`, `values`, `statements`, `pitfalls`,
`collectives`, `kernel` and `data`. The C++ half is in tests/compiler/random_kernels.
"""

from .data import DataKernel
from .kernel import Kernel, program

__all__ = ["DataKernel", "Kernel", "program"]
