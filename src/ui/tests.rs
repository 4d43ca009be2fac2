//! The window as a user drives it.
