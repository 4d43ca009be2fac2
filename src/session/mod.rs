//! Annotations on disk.
