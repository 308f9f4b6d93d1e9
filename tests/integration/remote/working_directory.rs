//! `--workdir` with a placeholder on remote hosts.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox};

#[test]
fn workdir_placeholder_is_relative_to_shared_or_scratch_directory() {
    let sandbox = create_remote_sandbox();
    sandbox.assert_sh_stdout("mkdir x y; echo 1 >x/file; echo 2 >y/file", "");
    for options in ["", "--send {}/file"] {
        let code = format!("{PARUN_SSH} a -k {options} --workdir {{}} cat file ::: x y");
        sandbox.assert_sh_stdout(&code, "1\n2\n");
    }
}
