//! Images, the kernel registry, kernel ids, bundles, source builds and the cache.
