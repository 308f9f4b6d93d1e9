//! Converts the C error convention to `io::Result`.

use std::ffi::c_int;
use std::io;

/// Returns the error in `errno` if `return_value` is negative.
pub fn check_return_value(return_value: c_int) -> io::Result<c_int> {
    if return_value < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(return_value)
    }
}
