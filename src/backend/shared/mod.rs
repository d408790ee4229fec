//! What the backends that sit on a driver have in common.
