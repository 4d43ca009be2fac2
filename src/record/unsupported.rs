//! The recorder's interface on systems that have no stand-in.

use std::io;
use std::sync::atomic::AtomicBool;

use super::{Destinations, Driver, Options, Outcome, RecordProgress};

pub enum Recording {}

impl Recording {
    pub fn start(_options: Options, _destinations: Destinations) -> anyhow::Result<Self> {
        anyhow::bail!("recording needs Linux with glibc, on x86-64 or AArch64; a capture made there opens here")
    }

    pub fn progress(&self) -> RecordProgress {
        match *self {}
    }

    pub fn has_ended(&self) -> bool {
        match *self {}
    }

    pub fn finish(self) -> anyhow::Result<Outcome> {
        match self {}
    }
}

pub fn catch_interrupts() -> io::Result<&'static AtomicBool> {
    static NEVER: AtomicBool = AtomicBool::new(false);
    Ok(&NEVER)
}

pub fn drivers() -> Vec<Driver> {
    Vec::new()
}
