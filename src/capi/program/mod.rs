//! Entry points for kernels, kernel ids and bundles.
