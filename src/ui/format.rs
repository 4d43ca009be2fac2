//! Numbers as the window prints them.

use std::time::Duration;

/// `12,345`.
pub fn count(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 draw`, `1,200 draws`.
pub fn counted(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(value as u64), if value == 1 { "" } else { "s" })
}

/// `512 B`, `1.5 KiB`, `256 MiB`.
pub fn bytes(value: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = value.max(1).ilog(1024);
    let number = format!("{:.1}", value as f64 / 1024f64.powi(power as i32));
    format!("{} {}", number.trim_end_matches(".0"), UNITS[power as usize])
}

/// Rounds a size that must be enough up to whole B, KiB or MiB. Gives that size and its text.
pub fn bytes_at_least(value: u64) -> (u64, String) {
    let power = value.max(1).ilog(1024).min(2);
    let whole = value.div_ceil(1 << (10 * power));
    (whole << (10 * power), format!("{whole} {}", ["B", "KiB", "MiB"][power as usize]))
}

/// `85 µs`, `1.25 ms`, `3.10 s`.
pub fn duration(value: Duration) -> String {
    match value.as_micros() {
        0..10 => format!("{:.1} µs", value.as_secs_f64() * 1e6),
        micros @ 10..1_000 => format!("{micros} µs"),
        micros @ 1_000..1_000_000 => format!("{:.*} ms", 5 - micros.ilog10() as usize, value.as_secs_f64() * 1e3),
        _ => format!("{:.2} s", value.as_secs_f64()),
    }
}

/// A float in at most nine characters: `0.5`, `-12.3457`, `1.00e-9`.
pub fn real(value: f32) -> String {
    let exact = value.to_string();
    match value.abs() {
        _ if exact.len() <= 7 => exact,
        1e-3..1e3 => format!("{value:.4}"),
        1e3..1e6 => format!("{value:.1}"),
        _ => format!("{value:.2e}"),
    }
}

/// Whether a word of no known type is likely to be a float. Integers mostly read as tiny floats or NaNs.
pub fn is_likely_float(bits: u32) -> bool {
    let size = f32::from_bits(bits).abs();
    size == 0.0 || size >= 1e-20
}

/// A word of no known type.
pub fn word(bits: u32) -> String {
    if is_likely_float(bits) { real(f32::from_bits(bits)) } else { format!("{bits:#x}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_must_be_enough_is_never_rounded_down() {
        let texts = [257, 1025, 256 << 20, (256 << 20) + 1, (1 << 30) + 1].map(|value| bytes_at_least(value).1);
        assert_eq!(texts, ["257 B", "2 KiB", "256 MiB", "257 MiB", "1025 MiB"]);
    }

    #[test]
    fn sizes_and_times_take_the_largest_unit_that_fits() {
        assert_eq!([0, 1000, 1536, 256 << 20, u64::MAX].map(bytes), ["0 B", "1000 B", "1.5 KiB", "256 MiB", "16 EiB"]);
        let times = [2_500, 85_000, 1_250_000, 3_100_000_000].map(|nanos| duration(Duration::from_nanos(nanos)));
        assert_eq!(times, ["2.5 µs", "85 µs", "1.25 ms", "3.10 s"]);
    }
}
