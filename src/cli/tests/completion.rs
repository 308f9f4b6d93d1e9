//! Runs the completion scripts in real shells, in the root directory of this crate.

use std::process::Command;

/// A partial command line and its first completion.
const CASES: [(&str, &str); 5] = [
    ("parun -j 4 -k sha512s", "sha512sum"),
    ("parun cat Cargo.t", "Cargo.toml"),
    ("parun -a Cargo.t", "Cargo.toml"),
    ("parun --timeo", "--timeout"),
    ("parun --output gr", "grouped"),
];

fn assert_completes(shell_argv: &[&str]) {
    for (command_line, expected) in CASES {
        let output = Command::new(shell_argv[0])
            .args(&shell_argv[1..])
            .env("LINE", command_line)
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap();
        let candidates = String::from_utf8_lossy(&output.stdout);
        assert_eq!(
            candidates.split_whitespace().next(),
            Some(expected),
            "{command_line}"
        );
    }
}

#[test]
fn bash_completion_lists_commands_files_and_options() {
    // `compgen -f` emulates the fallback of `-o default` in an interactive shell.
    let script = r#"source completions/parun.bash
        COMP_WORDS=($LINE) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _parun parun "${COMP_WORDS[-1]}"
        echo "${COMPREPLY:-$(compgen -f "${COMP_WORDS[-1]}")}""#;
    assert_completes(&["bash", "-c", script]);
}

#[test]
#[ignore = "requires fish"]
fn fish_completion_lists_commands_files_and_options() {
    let script = "source completions/parun.fish; complete -C $LINE";
    assert_completes(&["fish", "--no-config", "-c", script]);
}
