//! `--tty`.

use super::fixtures::spawn_on_pty;
use crate::common::{Sandbox, run_as_program_and_shell_code, wait_for_value};

#[test]
fn tty_jobs_use_terminal_sequentially_without_messages() {
    let code = r#"[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && printf "$1? " && read -r name && echo "$1 is $name""#;
    run_as_program_and_shell_code(code, |sandbox, job_arguments| {
        let pty = spawn_on_pty(
            sandbox,
            &format!(r"printf 'a\nb\n' | parun --tty {job_arguments}"),
        );
        assert!(!pty.wait_for_text("a?").contains("b?"));
        pty.send_keys("Ann\n");
        pty.wait_for_text("b?");
        pty.send_keys("Bob\n");
        let screen = pty.wait_for_text("exit=0");
        assert!(
            screen.contains("a? Ann\na is Ann\nb? Bob\nb is Bob\nexit=0"),
            "{screen}"
        );
        assert!(!screen.contains("parun:"), "{screen}");
    });
}

#[test]
fn tty_job_is_in_foreground_before_it_reads() {
    let sandbox = Sandbox::with_script("job", "echo $$ >pid; wait_for_file release");
    let pty = spawn_on_pty(&sandbox, "parun --tty ./job ::: a");
    let pid = sandbox.wait_for_pid("pid");
    wait_for_value("the job in the foreground", || {
        (pty.get_foreground_group() == pid).then_some(())
    });
    sandbox.write_file("release", "");
    pty.wait_for_text("exit=0");
}

#[test]
fn tty_without_terminal_is_error() {
    (Sandbox::new().run_sh("setsid -w parun --tty echo ::: a"))
        .assert_exit_code(2)
        .assert_stderr_contains("--tty requires a controlling terminal");
}
