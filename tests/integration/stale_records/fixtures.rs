//! A record of the inputs that jobs have received.

use crate::common::Sandbox;

/// Shell code that appends its arguments to `executed`.
pub const LOG_INPUTS: &str = r#"printf '%s\n' "$@" >>executed"#;

/// Returns the inputs that `LOG_INPUTS` has received since the previous call, sorted.
pub fn take_executed_inputs(sandbox: &Sandbox) -> Vec<String> {
    let path = sandbox.get_path("executed");
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    _ = std::fs::remove_file(path);
    let mut inputs = Vec::from_iter(text.lines().map(String::from));
    inputs.sort_unstable();
    inputs
}
