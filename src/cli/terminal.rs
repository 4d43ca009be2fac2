//! What reaches the user's terminal. Labels and file names may hold anything, so control characters are escaped.

use std::fmt::Display;
use std::io::{self, Write};

/// `text` on one line, with each control character as Rust would write it in a string.
pub fn escaped(text: impl Display) -> String {
    let mut shown = String::new();
    for letter in text.to_string().chars() {
        if letter.is_control() { shown.extend(letter.escape_default()) } else { shown.push(letter) }
    }
    shown
}

/// Prints one line on stderr. If nobody reads that any more, the command still does its work.
pub fn say(message: impl Display) {
    _ = io::stderr().write_all((escaped(message) + "\n").as_bytes());
}
