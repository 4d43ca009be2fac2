//! What can be known of a program without running it: blocks, register writes, buffer slots, refusals.
