//! The log that `WAVELENS_LOG` turns on.

use anyhow::Context;
use tracing_subscriber::EnvFilter;

const VARIABLE: &str = "WAVELENS_LOG";

pub fn start() -> anyhow::Result<()> {
    let Some(filter) = std::env::var_os(VARIABLE) else { return Ok(()) };
    let filter = EnvFilter::try_new(filter.to_string_lossy()).with_context(|| format!("{VARIABLE} is not a filter"))?;
    // A program that calls `run` may have a subscriber of its own, which then gets the events.
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    // The subscriber would report a closed stderr on stderr, and panic.
    log.log_internal_errors(false).try_init().ok();
    Ok(())
}
