//! Numbers and sizes as they are typed on the command line, and as they are printed.

use crate::capture::Address;
pub use crate::units::{number, size};

pub fn positive(text: &str) -> Result<u32, String> {
    Some(number(text)?).filter(|&value| value > 0).ok_or_else(|| "it must be at least 1".to_owned())
}

pub fn address(text: &str) -> Result<Address, String> {
    number::<u64>(text).map(Address::new)
}

/// Lays rows out in columns: the first to the left, the others to the right.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let cell = |(column, text): (usize, &String)| match (column, width(column)) {
        (0, width) => format!("{text:<width$}"),
        (_, width) => format!("  {text:>width$}"),
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n").collect()
}
