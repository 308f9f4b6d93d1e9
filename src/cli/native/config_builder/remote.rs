//! Builds the `RemoteConfig`, and reads the host files of `--ssh-file`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::working_directory::find_agent_directory;
use crate::cli::native::options::{Options, RemoteOptions};
use crate::cli::shell_syntax::split_words;
use crate::cli::value_parsers::parse_ssh_host;
use crate::config::{LOCAL_HOST_NAME, RemoteConfig, RemoteTransport, SshHost, Template};
use crate::template::TemplateParser;
use crate::util::escape::{escape_for_terminal, format_io_error};

const MAX_HOST_FILE_BYTES: usize = 16 << 20;

/// Returns `None` for a local run.
pub fn build_remote_config(
    options: &Options,
    parser: &mut TemplateParser,
) -> Result<Option<RemoteConfig>> {
    let working_directory = find_agent_directory(options, parser).map(Into::into);
    let options = &options.remote;
    let transport = match &options.slurm {
        Some(salloc_options) => build_slurm_transport(salloc_options)?,
        None if options.ssh.is_empty() && options.ssh_file.is_empty() => return Ok(None),
        None => build_ssh_transport(options)?,
    };
    let mut parse_path_templates = |paths: &[OsString]| -> Result<Vec<Template>> {
        paths
            .iter()
            .map(|path| parser.parse_path(path.as_bytes()))
            .collect()
    };
    Ok(Some(RemoteConfig {
        transport,
        send: parse_path_templates(&options.send)?,
        fetch: parse_path_templates(&options.fetch)?,
        working_directory,
        forwarded_variables: options.env.clone(),
    }))
}

fn build_slurm_transport(salloc_options: &str) -> Result<RemoteTransport> {
    let options = split_option_value(salloc_options, "--slurm")?;
    // salloc would execute an operand as a command.
    ensure!(
        (options.first()).is_none_or(|word| word.as_bytes().starts_with(b"-")),
        "--slurm requires options of salloc, found '{}'; specify them as in --slurm='-N4 -p short'",
        escape_for_terminal(salloc_options)
    );
    Ok(RemoteTransport::Slurm { options })
}

fn build_ssh_transport(options: &RemoteOptions) -> Result<RemoteTransport> {
    let ssh_command = options.ssh_command.as_deref().unwrap_or("ssh");
    let client = split_option_value(ssh_command, "--ssh-command")?;
    ensure!(
        !client.is_empty(),
        "--ssh-command is empty; specify a client, as in 'ssh -F config'"
    );
    let mut hosts = options.ssh.clone();
    for path in &options.ssh_file {
        hosts.extend(read_host_file(path)?);
    }
    reject_duplicate_hosts(&hosts)?;
    Ok(RemoteTransport::Ssh { client, hosts })
}

fn split_option_value(value: &str, option_name: &str) -> Result<Vec<OsString>> {
    let words = split_words(value.as_bytes(), option_name)?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

/// The host file of a batch scheduler may list a host once per CPU, and each entry would use all of
/// that host's CPUs.
fn reject_duplicate_hosts(hosts: &[SshHost]) -> Result<()> {
    let mut host_names = HashSet::new();
    for host in hosts {
        let name = host.destination.as_deref().unwrap_or(LOCAL_HOST_NAME);
        ensure!(
            host_names.insert(name),
            "the host {name} is specified twice; specify it once, with its slot count as in 2/{name}"
        );
    }
    Ok(())
}

fn read_host_file(path: &Path) -> Result<Vec<SshHost>> {
    let file_name = escape_for_terminal(path.as_os_str().as_bytes());
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| {
            let decoder = DecodeReaderBytesBuilder::new().build(file);
            decoder
                .take(MAX_HOST_FILE_BYTES as u64 + 1)
                .read_to_end(&mut content)
        })
        .map_err(|error| anyhow!("cannot read {file_name}: {}", format_io_error(&error)))?;
    ensure!(
        content.len() <= MAX_HOST_FILE_BYTES,
        "{file_name} exceeds 16 MiB, the max size of a host list"
    );

    let text = String::from_utf8_lossy(&content);
    let mut hosts = Vec::new();
    for (line_number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let entries = line.split('#').next().unwrap_or(line).split(',');
        for entry in entries.filter(|entry| !entry.trim().is_empty()) {
            let host = parse_ssh_host(entry)
                .map_err(|cause| anyhow!("{file_name}, line {line_number}: {cause}"))?;
            hosts.push(host);
        }
    }
    ensure!(
        !hosts.is_empty(),
        "{file_name} contains no host; list one per line"
    );
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_host_file(content: &[u8]) -> Result<Vec<SshHost>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, content)?;
        read_host_file(file.path())
    }

    #[test]
    fn host_file_in_any_encoding_and_line_ending_lists_same_hosts() {
        let text = "\u{feff}a\r\n\r\n# comment\r\n 8/b # comment\r\n:";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let expected = ["a", "8/b", ":"].map(|host| parse_ssh_host(host).unwrap());
        assert_eq!(parse_host_file(text.as_bytes()).unwrap(), expected);
        assert_eq!(parse_host_file(&utf16).unwrap(), expected);
        assert_eq!(parse_host_file(b"a # comment\r8/b\r:\r").unwrap(), expected);
    }

    #[test]
    fn host_file_with_invalid_host_reports_line_number() {
        let error = parse_host_file(b"a\n-v\n").unwrap_err();
        assert!(error.to_string().contains("line 2"));
    }

    #[test]
    fn host_file_without_hosts_is_error() {
        let error = parse_host_file(b"# comment\n").unwrap_err();
        assert!(error.to_string().contains("no host"));
    }
}
