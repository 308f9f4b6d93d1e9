//! A mock ssh client that runs its command locally, and therefore needs no server.

use std::fs;

use crate::common::Sandbox;

/// The start of a command line. The host list follows it.
pub const PARUN_SSH: &str = "parun --ssh-command ./client --ssh";

/// Returns a sandbox in which `./client HOST COMMAND` runs `COMMAND` with `$HOST` set, and with
/// `tmp` as its `TMPDIR`. The host `down` is unreachable.
pub fn create_remote_sandbox() -> Sandbox {
    create_remote_sandbox_with_login("")
}

/// Like `create_remote_sandbox`, but the client runs `login_code` before `COMMAND`. In that code,
/// `$1` is the host and `$2` is the command.
pub fn create_remote_sandbox_with_login(login_code: &str) -> Sandbox {
    let client_code = format!(
        r#"[ "$1" != down ] || {{ echo no route >&2; exit 255; }}
        export HOST="$1" TMPDIR="$PWD/tmp"; unset SECRET XDG_CACHE_HOME; cd /
        {login_code}
        exec sh -c "$2""#
    );
    let sandbox = Sandbox::with_script("client", &client_code);
    fs::create_dir(sandbox.get_path("tmp")).unwrap();
    sandbox
}

pub fn count_directory_entries(sandbox: &Sandbox, directory: &str) -> usize {
    fs::read_dir(sandbox.get_path(directory)).unwrap().count()
}
