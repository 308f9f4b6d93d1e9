//! `--largest-first`.

use crate::common::{CommandRunner, Sandbox, run_as_program_and_shell_code};

#[test]
fn largest_first_reorders_starts_but_not_job_numbers_or_output() {
    let code = "echo $1 >>start_order; echo $PARUN_JOB $1";
    run_as_program_and_shell_code(code, |sandbox, job| {
        for (file_name, size) in [("small", 1), ("large", 900), ("medium", 30)] {
            sandbox.write_file(file_name, vec![0; size]);
        }
        let stdout = sandbox
            .run_sh(&format!(
                "parun -j1 -k --largest-first {job} ::: missing small large medium"
            ))
            .assert_success();
        assert_eq!(stdout, "1 missing\n2 small\n3 large\n4 medium\n");
        assert_eq!(
            sandbox.read_file("start_order"),
            "large\nmedium\nsmall\nmissing\n"
        );
    });
}

#[test]
fn largest_first_uses_sizes_of_files_in_row_fields() {
    let sandbox = Sandbox::new();
    sandbox.write_file("large", "12345");
    let output = sandbox
        .build_parun_command(["-j1", "--largest-first", "--jsonl", "echo", "{f}"])
        .run_with_stdin("{\"f\":\"missing\"}\n{\"f\":\"large\"}\n");
    assert_eq!(output.assert_success(), "large\nmissing\n");
}
