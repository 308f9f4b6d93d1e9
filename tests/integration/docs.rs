//! Runs the examples in the README, the pages in docs/ and the man page.

use std::fs;
use std::path::Path;

use crate::common::{CommandRunner, PARUN, Sandbox};

const REPOSITORY_ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The pages whose examples need only sh and coreutils.
const PORTABLE_PAGES: [&str; 5] = [
    "README.md",
    "docs/guide.md",
    "docs/targets.md",
    "docs/reference.md",
    "docs/migrating.md",
];

/// Defines the functions that surround each command of a transcript. Both return their first
/// argument, which preserves `$?` for the next command.
const TRANSCRIPT_PRELUDE: &str = r#"exec 2>&1
print_prompt() { printf '$ %s\n' "$2"; return "$1"; }
record_exit_code() { echo "$1" >>"$HOME/.exit-codes"; return "$1"; }
"#;

/// Makes each call of parun a dry run that records its stderr and exit code. `PATH` contains only
/// the directory in `$0`, so no other program in the example can run.
const DRY_RUN_PRELUDE: &str = r#"PATH=$0
parun() { command parun -q --dry-run "$@" 2>>.stderr; echo $? >>.exit-codes; }
"#;

/// The exit code that sh reports for a process that was terminated by SIGPIPE.
const SIGPIPE_EXIT_CODE: i32 = 128 + libc::SIGPIPE;

fn list_pages() -> Vec<String> {
    fs::read_dir(Path::new(REPOSITORY_ROOT).join("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()))
        .filter(|path| path.ends_with(".md"))
        .chain(["README.md".to_owned()])
        .collect()
}

/// Returns the content of each code block in `pages` that is fenced as `language`.
fn read_code_blocks(pages: &[impl AsRef<Path>], language: &str) -> Vec<String> {
    let opening_fence = format!("```{language}\n");
    let mut code_blocks = Vec::new();
    for page in pages {
        let markdown = fs::read_to_string(Path::new(REPOSITORY_ROOT).join(page)).unwrap();
        for text_after_fence in markdown.split(&opening_fence).skip(1) {
            code_blocks.push(text_after_fence.split_once("```").unwrap().0.to_owned());
        }
    }
    assert!(!code_blocks.is_empty());
    code_blocks
}

fn read_exit_codes(sandbox: &Sandbox) -> Vec<i32> {
    let content = fs::read_to_string(sandbox.get_path(".exit-codes")).unwrap_or_default();
    content.lines().map(|line| line.parse().unwrap()).collect()
}

/// A `$ ` line of a transcript.
struct TranscriptCommand<'a> {
    code: &'a str,
    /// Whether the exit code must be nonzero: the documented output contains a `parun: ` message,
    /// and `code` does not print `$?` itself. Every other command must exit with code 0.
    is_failure_expected: bool,
}

fn parse_transcript(transcript: &str) -> Vec<TranscriptCommand<'_>> {
    let mut commands = Vec::new();
    for line in transcript.lines() {
        if let Some(code) = line.strip_prefix("$ ") {
            commands.push(TranscriptCommand {
                code,
                is_failure_expected: false,
            });
        } else if line.starts_with("parun: ")
            && let Some(command) = commands.last_mut()
        {
            command.is_failure_expected = !command.code.contains("$?");
        }
    }
    commands
}

/// Runs the commands of `transcript` in one `shell` process in an empty directory. Returns an error
/// if the merged stdout and stderr differ from the transcript, or if an exit code is unexpected.
fn verify_transcript(transcript: &str, shell: &str) -> Result<(), String> {
    let commands = parse_transcript(transcript);
    let mut script = TRANSCRIPT_PRELUDE.to_owned();
    for TranscriptCommand { code, .. } in &commands {
        let quoted_code = shell_words::quote(code);
        script += &format!("print_prompt $? {quoted_code}\n{code}\nrecord_exit_code $?\n");
    }
    let sandbox = Sandbox::new();
    let mut shell_command = sandbox.build_shell_command(shell, &script);
    shell_command.env("TMPDIR", sandbox.get_path(""));
    if shell == "sh" {
        shell_command.env("PARUN_SHELL", "sh");
    }
    let actual = shell_command.run_to_completion().stdout;
    if actual != transcript {
        return Err(format!("--- expected\n{transcript}--- actual\n{actual}"));
    }
    let exit_codes = read_exit_codes(&sandbox);
    if exit_codes.len() != commands.len() {
        return Err(format!("--- the shell exited early in\n{transcript}"));
    }
    for (command, exit_code) in commands.iter().zip(exit_codes) {
        if (exit_code != 0) != command.is_failure_expected {
            return Err(format!(
                "--- unexpected exit code {exit_code} of\n{}\n",
                command.code
            ));
        }
    }
    Ok(())
}

#[track_caller]
fn assert_transcripts_match(transcripts: &[String], shell: &str) {
    let errors: String = transcripts
        .iter()
        .filter_map(|transcript| verify_transcript(transcript, shell).err())
        .collect();
    assert!(errors.is_empty(), "\n{errors}");
}

#[test]
fn transcripts_of_portable_pages_match_in_sh() {
    assert_transcripts_match(&read_code_blocks(&PORTABLE_PAGES, "console"), "sh");
}

#[test]
fn transcripts_of_all_pages_match_in_bash() {
    assert_transcripts_match(&read_code_blocks(&list_pages(), "console"), "bash");
}

#[test]
fn transcripts_of_man_page_match_in_sh() {
    let transcripts: Vec<String> = include_str!("../../src/cli/text/manual.txt")
        .split("\n\n")
        .filter(|paragraph| paragraph.starts_with("    $ "))
        .map(|example| {
            example
                .lines()
                .flat_map(|line| [&line[4..], "\n"])
                .collect()
        })
        .collect();
    assert!(!transcripts.is_empty());
    assert_transcripts_match(&transcripts, "sh");
}

#[test]
fn transcript_with_undocumented_failure_is_rejected() {
    let error = verify_transcript("$ false\n$ true\n", "sh").unwrap_err();
    assert!(error.contains("unexpected exit code 1"), "{error}");
}

/// Returns the part of the shell code `line` that starts at its call of parun.
fn extract_parun_call(line: &str) -> Option<String> {
    let line = line.replace("cargo run --release --", "parun");
    let (prefix, arguments) = line.split_once("parun ")?;
    match prefix.trim_end().chars().last() {
        None | Some('|' | ';') => Some(format!("parun {arguments}")),
        Some('\'') => Some(format!("parun {}", arguments.rsplit_once('\'')?.0)),
        Some(_) => None,
    }
}

/// Creates the file that `call` redirects stdin from, and two matches for each of its globs. The
/// usage checks depend on which arguments are files.
fn create_referenced_files(sandbox: &Sandbox, call: &str) {
    if let Some((_, text_after_redirect)) = call.split_once(" < ") {
        sandbox.write_file(text_after_redirect.split(' ').next().unwrap(), "");
    }
    let is_glob_character = |c: char| c.is_ascii_alphanumeric() || "*./_".contains(c);
    let relative_globs = call.split(' ').filter(|word| {
        word.contains('*') && word.chars().all(is_glob_character) && !word.starts_with(['/', '.'])
    });
    for path in relative_globs.flat_map(|glob| ["a", "b"].map(|stem| glob.replace('*', stem))) {
        let (directory, file_name) = path.rsplit_once('/').unwrap_or((".", &path));
        fs::create_dir_all(sandbox.get_path(directory)).unwrap();
        if !file_name.is_empty() {
            sandbox.write_file(&path, "");
        }
    }
}

#[test]
fn examples_without_transcript_pass_dry_run() {
    let code = read_code_blocks(&list_pages(), "sh")
        .concat()
        .replace("\\\n", "");
    let calls: Vec<String> = code.lines().filter_map(extract_parun_call).collect();
    assert!(!calls.is_empty());
    for call in calls {
        let sandbox = Sandbox::new();
        create_referenced_files(&sandbox, &call);
        sandbox
            .build_shell_command("sh", &format!("{DRY_RUN_PRELUDE}{call}"))
            .arg(Path::new(PARUN).parent().unwrap())
            .run_to_completion();
        let exit_codes = read_exit_codes(&sandbox);
        assert!(!exit_codes.is_empty(), "parun was not called: {call}");
        let stderr = sandbox.read_file(".stderr");
        let is_input_file_missing = stderr.contains("No such file or directory");
        assert!(
            stderr.is_empty() || is_input_file_missing,
            "{call}\n{stderr}"
        );
        for exit_code in exit_codes {
            // SIGPIPE occurs if the next command of a pipeline is not on `PATH`.
            let is_expected = matches!(exit_code, 0 | SIGPIPE_EXIT_CODE)
                || (exit_code == 2 && is_input_file_missing);
            assert!(is_expected, "exit code {exit_code}: {call}\n{stderr}");
        }
    }
}
