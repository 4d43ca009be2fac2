//! Programs outside a capture, as emulators dump them, and what is reported about any program: its verdict, its
//! annotated listing, and a census of many.

mod assume;
mod census;
mod dump;
mod identical;
pub mod listing;
#[cfg(test)]
mod tests;
mod verdict;

pub use assume::{Assumption, Choices};
pub use census::{Census, EventSet, Member, OpcodeList, cause_of};
pub use dump::Dump;
pub use identical::first_identical;
pub use verdict::{Assessment, Bare, Verdict, decodes};

use crate::analysis::ProgramHash;
use crate::capture::Address;

/// Whether `query` is part of a program's name, the start of its hash, or its guest address.
pub fn matches(query: &str, name: &str, hash: ProgramHash, address: Option<Address>) -> bool {
    let query = query.trim().to_lowercase();
    let digits = query.strip_prefix("0x").unwrap_or(&query);
    let addresses = [u64::from_str_radix(digits, 16), query.parse()];
    name.to_lowercase().contains(digits)
        || hash.to_string().starts_with(digits)
        || addresses.into_iter().flatten().any(|bits| Some(Address::new(bits)) == address)
}
