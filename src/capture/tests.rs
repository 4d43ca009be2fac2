//! Tests of the reader, the writer and guest memory.
