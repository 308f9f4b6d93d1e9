//! Detects stray quotes in CSV text, which would merge several rows into one.

use anyhow::{Result, bail};
use memchr::memchr;

/// Checks each quoted field of `rows`, which must start at a row boundary. The error is paired
/// with the offset of the field's opening quote.
pub fn validate_quotes(rows: &[u8], separators: &[u8]) -> Result<(), (usize, anyhow::Error)> {
    let is_field_boundary = |byte: &u8| separators.contains(byte) || b"\r\n".contains(byte);
    let mut offset = 0;
    while let Some(index) = memchr(b'"', &rows[offset..]) {
        let start = offset + index;
        // A quote in the middle of an unquoted field, as in `5" disk`, is literal.
        offset = match rows[..start].last().is_none_or(is_field_boundary) {
            true => {
                find_field_end(rows, start, is_field_boundary).map_err(|error| (start, error))?
            }
            false => start + 1,
        };
    }
    Ok(())
}

/// Returns the offset after the quote that closes the one at `start`.
fn find_field_end(
    rows: &[u8],
    start: usize,
    is_field_boundary: impl Fn(&u8) -> bool,
) -> Result<usize> {
    let mut offset = start + 1;
    while let Some(index) = memchr(b'"', &rows[offset..]) {
        offset += index + 1;
        match rows.get(offset) {
            Some(b'"') => offset += 1,
            next_byte if next_byte.is_none_or(&is_field_boundary) => return Ok(offset),
            _ => bail!(
                "expected a separator after the quoted field that starts on this line, found \
                 text; remove the stray quote, or write \"\" for a quote in a quoted value"
            ),
        }
    }
    bail!("unterminated quote; close it, and write \"\" for a quote in a value")
}
