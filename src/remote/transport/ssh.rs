//! Builds the client commands for `--ssh`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::connection_spec::ConnectionSpec;
use crate::config::SshHost;
use crate::process::ProcessContext;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;
use crate::util::shell_quote::quote_command_line;

/// Returns a spec for each of `hosts` except the local one. `client_argv` is `--ssh-command`.
pub fn build_connection_specs(client_argv: &[OsString], hosts: &[SshHost]) -> Vec<ConnectionSpec> {
    let client_words: CStringList = client_argv.iter().map(|word| word.as_bytes()).collect();
    let mut command_prefix = client_words.clone();
    if (client_argv.first()).is_some_and(|program| Path::new(program).ends_with("ssh")) {
        // The user's ssh configuration may request a terminal, which would corrupt the data.
        command_prefix.push(b"-T");
    }
    let client_env = Arc::new(ProcessContext::get_inherited().env.clone());
    let build_spec = |host: &SshHost| {
        let destination = host.destination.as_deref()?;
        let mut client_command = command_prefix.clone();
        client_command.push(destination.as_bytes());
        // Every login shell parses a single unquoted word identically.
        client_command.push(b"sh");
        let mut diagnostic_command = Vec::new();
        let diagnostic_words = client_words.iter().chain([destination.as_bytes(), b"true"]);
        quote_command_line(diagnostic_words, &mut diagnostic_command);
        Some(ConnectionSpec {
            host_name: destination.into(),
            client_command,
            client_env: client_env.clone(),
            diagnostic_command: escape_for_terminal(diagnostic_command),
            slot_count: host.slot_count,
            allocated_cpu_count: None,
            has_shared_file_system: false,
        })
    };
    hosts.iter().filter_map(build_spec).collect()
}
