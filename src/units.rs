//! Numbers and sizes as people type them, on the command line and in the window.

/// Decimal, or hexadecimal after `0x`.
pub fn number<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let digits = text.trim().replace('_', "");
    let value = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let value = value.map_err(|error| format!("\"{text}\" is not a decimal or 0x number ({error})"))?;
    T::try_from(value).map_err(|_| format!("{value} is too large"))
}

/// A number of bytes, with or without a unit: `268435456`, `0x1000`, `256MiB`, `1.5 GiB`, `100MB`.
pub fn size(text: &str) -> Result<u64, String> {
    if let Ok(bytes) = number(text) {
        return Ok(bytes);
    }
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit.trim().to_lowercase().as_str() {
        "b" => Some(1.0),
        "k" | "kib" => Some(1024.0),
        "m" | "mib" => Some(1_048_576.0),
        "g" | "gib" => Some(1_073_741_824.0),
        "kb" => Some(1e3),
        "mb" => Some(1e6),
        "gb" => Some(1e9),
        _ => None,
    };
    let bytes = unit.zip(amount.trim().parse::<f64>().ok()).map(|(unit, amount)| unit * amount);
    let bytes = bytes.filter(|bytes| (0.0..u64::MAX as f64).contains(bytes));
    bytes
        .map(|bytes| bytes.round() as u64)
        .ok_or_else(|| format!("\"{text}\" is not a size such as 4096, 0x1000 or 256MiB"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["268435456", "0x10000000", "0X1000_0000", "256MiB", "256 mib", "256M", "0.25GiB", "262144KiB"] {
            assert_eq!(size(text), Ok(256 << 20), "{text}");
        }
        assert_eq!(size("100MB"), Ok(100_000_000));
        for text in ["", "MiB", "-1MiB", "1,5MiB", "12 parsecs", "99999999999999999999GiB"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_number_that_does_not_fit_is_refused() {
        assert_eq!(number::<u32>("0x100000000"), Err("4294967296 is too large".to_owned()));
    }
}
