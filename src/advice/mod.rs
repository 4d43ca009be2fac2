//! Findings about slow patterns in programs.
