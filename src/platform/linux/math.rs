//! Defines the only symbol that parun would import from `libm.so`. indicatif calls it, and loading
//! that library would add about 5% to a one-job run.

// SAFETY: the signature and the result are those of `pow` in the C library.
#[unsafe(export_name = "pow")]
extern "C" fn compute_power(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
