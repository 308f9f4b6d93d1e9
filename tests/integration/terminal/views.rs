//! Abbreviated labels, and the block modes of `--output` on a terminal.

use super::fixtures::{PROMPT_FOR_NAME, spawn_on_pty};
use crate::common::{Sandbox, format_file_wait_loop};

fn create_view_sandbox() -> Sandbox {
    let release_wait_loop = format_file_wait_loop("release");
    let code = format!(
        r"echo first $1; printf '1%%\rlast %s' $1; [ $1 != bad ] || exit 3; {release_wait_loop}"
    );
    Sandbox::with_script("job", &code)
}

#[test]
fn long_sibling_labels_keep_their_differences() {
    let inputs = "raw/SampleA_S1_L001_R1_001.fastq.gz raw/SampleB_S1_L001_R1_001.fastq.gz";
    let sandbox = Sandbox::new();
    let pty = spawn_on_pty(&sandbox, &format!("parun -s 'echo done' ::: {inputs}"));
    pty.wait_for_text("raw/SampleA…");
    pty.wait_for_text("raw/SampleB…");
}

#[test]
fn status_shows_running_rows_below_failed_block() {
    for options in ["", "-q"] {
        let sandbox = create_view_sandbox();
        let pty = spawn_on_pty(
            &sandbox,
            &format!("parun -j3 {options} --output status ./job a bb bad"),
        );
        for text in [
            "s │ last a",
            "s │ last bb",
            "==> bad: failed: exit code 3",
            "first bad\nlast bad\n",
        ] {
            pty.wait_for_text(text);
        }
        sandbox.write_file("release", "");
        let screen = pty.wait_for_text("exit=1");
        assert!(
            !screen.contains("s │") && !screen.contains("first a"),
            "{screen}"
        );
    }
}

#[test]
fn status_in_small_window_counts_unlisted_jobs() {
    let sandbox = create_view_sandbox();
    let pty = spawn_on_pty(
        &sandbox,
        "stty rows 6 cols 14; parun -j6 --output status ./job a b c d e f",
    );
    pty.wait_for_text("and 3 more");
    pty.wait_for_text("s │ last");
    sandbox.write_file("release", "");
    pty.wait_for_text("exit=0");
}

#[test]
fn blocks_and_failed_on_terminal_print_selected_blocks() {
    for (mode, has_succeeded_block) in [("blocks", true), ("failed", false)] {
        let sandbox = create_view_sandbox();
        sandbox.write_file("release", "");
        let pty = spawn_on_pty(&sandbox, &format!("parun --output {mode} ./job a bad"));
        let screen = pty.wait_for_text("exit=1");
        assert!(screen.contains("s)\nfirst bad\nlast bad\n"), "{screen}");
        assert_eq!(
            screen.contains("s)\nfirst a\nlast a\n"),
            has_succeeded_block,
            "{screen}"
        );
    }
}

#[test]
fn status_lets_job_prompt_on_terminal() {
    let sandbox = Sandbox::with_script("job", PROMPT_FOR_NAME);
    let pty = spawn_on_pty(&sandbox, "parun --output status ./job a");
    pty.wait_for_text("name for a?");
    pty.send_keys("x\n");
    pty.wait_for_text("exit=0");
}
