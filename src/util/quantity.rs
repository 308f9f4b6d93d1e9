//! Parses and formats the quantities that come from an option or from an input.

/// Parses digits with an optional fraction, and rejects a sign, an exponent and `inf`.
pub fn parse_decimal(text: &str) -> Option<f64> {
    let has_only_digits = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    text.parse().ok().filter(|_| has_only_digits)
}

/// Returns a number of bytes. The suffixes are powers of 1024.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let parse_byte_count = || {
        let number = text.trim_end_matches(char::is_alphabetic);
        let exponent = match text[number.len()..].to_ascii_lowercase().as_str() {
            "" | "b" => 0,
            "k" | "kb" | "kib" => 1,
            "m" | "mb" | "mib" => 2,
            "g" | "gb" | "gib" => 3,
            "t" | "tb" | "tib" => 4,
            _ => return None,
        };
        Some((parse_decimal(number.trim_end())? * 1024_f64.powi(exponent)) as u64)
    };
    parse_byte_count().ok_or("expected a size such as 4096, 512K, 4M or 1.5G")
}

/// Formats `byte_count` as `parse_size` reads it, with up to two decimal places.
pub fn format_size(byte_count: u64) -> String {
    const SUFFIXES: [&str; 5] = ["B", "K", "M", "G", "T"];
    let exponent = (byte_count.max(1).ilog(1024) as usize).min(SUFFIXES.len() - 1);
    let number = byte_count as f64 / 1024_f64.powi(exponent as i32);
    format!("{}{}", (number * 100.0).round() / 100.0, SUFFIXES[exponent])
}

pub fn parse_cpu_count(text: &str) -> Result<usize, &'static str> {
    (text.parse().ok().filter(|&count| count > 0)).ok_or("expected an integer, 1 or more")
}
