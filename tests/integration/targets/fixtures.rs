//! Source files and assertions for the tests of `--target`.

use crate::common::Sandbox;

/// Returns a sandbox with the files `a` and `b`, which contain their names and have an old mtime.
pub fn create_sandbox_with_sources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.assert_sh_stdout("echo a >a; echo b >b; touch -d 2020-01-01 a b", "");
    sandbox
}

#[track_caller]
pub fn assert_no_temporary_files(sandbox: &Sandbox) {
    sandbox.assert_sh_stdout("find . -name '.parun*'", "");
}
