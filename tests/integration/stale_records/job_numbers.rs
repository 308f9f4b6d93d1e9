//! The value of `{#}` in resumed runs.

use crate::common::Sandbox;
use crate::remote::mock_ssh::{PARUN_SSH, create_remote_sandbox};

#[test]
fn prepended_input_gets_unused_number() {
    for (parun, code) in [
        ("parun", "echo {} > out{#}.txt"),
        ("parun -n1", "echo {} > out{#}.txt"),
        ("parun", "echo {} > out$PARUN_JOB.txt"),
        ("parun --log out{#}.txt", "echo {};"),
        (&format!("{PARUN_SSH} host"), "echo {} > out{#}.txt"),
    ] {
        create_remote_sandbox().assert_sh_stdout(
            &format!(
                "for list in 'a b' 'z a b'; do {parun} --resume j '{code}' ::: $list >/dev/null; \
                 done; cat out*"
            ),
            "a\nb\nz\n",
        );
    }
}

#[test]
fn failed_job_of_unchanged_list_keeps_its_number() {
    let command_line = "parun -k --resume j 'test {} != b -o -e ok && echo {#}{}' ::: a a b c";
    Sandbox::new().assert_sh_stdout(
        &format!("{command_line} >/dev/null 2>&1; touch ok; {command_line}"),
        "1a\n2a\n3b\n4c\n",
    );
}

#[test]
fn job_with_changed_file_keeps_its_number_and_list_order() {
    Sandbox::new().assert_sh_stdout(
        "touch a b; parun --resume j echo {#}{} ::: a b b >/dev/null; echo >b
        for run in 1 2; do parun -k --resume j echo {#}{} ::: z b b b a | paste -sd' '; done",
        &"4z 2b 3b 5b 1a\n".repeat(2),
    );
}
