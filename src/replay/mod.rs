//! Walks a capture's events, seeks among them, and writes the journal.
