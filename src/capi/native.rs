//! What kernels on the native CPU device call while they run.
