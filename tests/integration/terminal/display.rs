//! Line prefixes, color and the progress bar.

use super::fixtures::spawn_on_pty;
use crate::common::{Pty, Sandbox, format_file_wait_loop};

#[test]
fn stdout_and_stderr_stream_with_colored_prefix() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script(
        "job.sh",
        &format!("echo out; echo err >&2; {release_wait_loop}"),
    );
    let pty = spawn_on_pty(&sandbox, "parun job.sh a");
    pty.wait_for_text("a │ out");
    pty.wait_for_text("a │ err");
    assert!(pty.get_raw_output().contains("ma │\x1b[0m out"));
}

#[test]
fn color_and_prefix_follow_options_and_no_color() {
    let sandbox = Sandbox::new();
    for (parun_command, expected_line) in [
        ("NO_COLOR=1 parun", "a │ a"),
        ("parun --color never", "a │ a"),
        ("parun --no-tag", "a"),
        ("NO_COLOR=1 parun --color always", "\x1b[36ma │\x1b[0m a"),
    ] {
        let pty = spawn_on_pty(
            &sandbox,
            &format!("{parun_command} --progress=never echo a"),
        );
        pty.wait_for_text("exit=0");
        assert_eq!(
            pty.get_raw_output(),
            format!("{expected_line}\r\nexit=0\r\n")
        );
    }
}

#[test]
fn long_prefix_is_truncated_and_escaped() {
    let sandbox = Sandbox::with_script("job.sh", "echo hello");
    let input = format!("\x1b[2J{}end.jpg", "x".repeat(200));
    let screen = Pty::spawn_command(&mut sandbox.build_parun_command(["job.sh", &input]))
        .wait_for_text("end.jpg │ hello");
    assert!(screen.starts_with(r"\x1b[2J"), "{screen}");
    assert!(screen.lines().next().unwrap().len() < 50, "{screen}");
}

#[test]
fn carriage_return_updates_overwrite_one_line() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script(
        "job.sh",
        &format!(r"for step in $(seq 500); do printf '\rstep %s' $step; done; {release_wait_loop}"),
    );
    let pty = spawn_on_pty(&sandbox, "parun -q job.sh a");
    pty.wait_for_text("a │ step 500");
    sandbox.write_file("release", "");
    assert_eq!(pty.wait_for_text("exit=0"), "a │ step 500\nexit=0");
}

#[test]
fn progress_bar_shows_counts_and_is_cleared_on_exit() {
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script(
        "job.sh",
        &format!("case $1 in bad) exit 1;; slow) {release_wait_loop}; echo finished;; esac"),
    );
    let pty = spawn_on_pty(&sandbox, "parun -j1 job.sh a b bad slow");
    for field in ["3/4 75%", "1 failed", "s left", "1 running: slow"] {
        pty.wait_for_text(field);
    }
    sandbox.write_file("release", "");
    let expected_screen = "parun: bad failed: exit code 1\nslow │ finished\nparun: 1 of 4 jobs failed:\n  bad: exit code 1\nexit=1";
    assert_eq!(pty.wait_for_text("exit=1"), expected_screen);
}

#[test]
fn progress_bar_does_not_split_incomplete_line() {
    let release_wait_loop = format_file_wait_loop("release");
    for pipeline_suffix in ["", "| cat"] {
        let sandbox = Sandbox::with_script(
            "job.sh",
            &format!("printf 'first, '; {release_wait_loop}; echo second"),
        );
        let pty = spawn_on_pty(
            &sandbox,
            &format!("parun --no-tag job.sh a {pipeline_suffix}"),
        );
        pty.wait_for_text("first, ");
        pty.wait_for_text("1 running");
        sandbox.write_file("release", "");
        let screen = pty.wait_for_text("exit=0");
        assert!(
            screen.starts_with("first, second\n"),
            "{pipeline_suffix}\n{screen}"
        );
        let has_summary = screen.contains("1 job done");
        assert_eq!(has_summary, pipeline_suffix.is_empty(), "{screen}");
    }
}

#[test]
fn progress_bar_is_hidden_in_background() {
    // The sleep exceeds the delay after which a foreground run draws its progress bar.
    let release_wait_loop = format_file_wait_loop("release");
    let sandbox = Sandbox::with_script(
        "job.sh",
        &format!("sleep 0.7; echo delayed; {release_wait_loop}"),
    );
    let pty = Pty::spawn_interactive_shell(&sandbox);
    pty.send_keys("parun job.sh a &\n");
    pty.wait_for_text("a │ delayed");
    assert!(!pty.get_raw_output().contains("running"));
    pty.send_keys("fg\n");
    pty.wait_for_text("1 running: a");
}

#[test]
fn output_after_password_prompt_starts_on_new_line() {
    let sandbox = Sandbox::with_script(
        "job.sh",
        r#"stty -echo </dev/tty; printf 'password? ' >&2; read reply </dev/tty; echo "received $reply""#,
    );
    let pty = spawn_on_pty(&sandbox, "parun job.sh a");
    pty.wait_for_text("a │ password?");
    pty.send_keys("secret\n");
    let screen = pty.wait_for_text("received secret");
    let rows = pty.get_screen_rows();
    assert!(
        rows.iter().any(|row| row == "a │ received secret"),
        "{screen}"
    );
}
