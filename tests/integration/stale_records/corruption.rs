//! Journals with a corrupt byte, and journals of version 1.

use std::fs;

use super::fixtures::{LOG_INPUTS, take_executed_inputs};
use crate::common::{Sandbox, read_seed_range};
use crate::fixtures::format_sequence;

const JOB_COUNT: usize = 100;

/// Covers the magic bytes and both command records.
const HEADER_BYTES: usize = 400;

#[test]
fn random_corrupt_byte_reruns_at_most_one_job_and_warns_once() {
    let sandbox = Sandbox::with_script("job", &format!("{LOG_INPUTS}; echo $PARUN_JOB"));
    sandbox.write_file("list", format_sequence(JOB_COUNT));
    let (command_line, expected) = (
        "parun -k --resume journal -a list ./job",
        format_sequence(JOB_COUNT),
    );
    sandbox.assert_sh_stdout(command_line, &expected);
    take_executed_inputs(&sandbox);
    let intact_bytes = fs::read(sandbox.get_path("journal")).unwrap();
    let mut rerun_count = 0;
    for seed in read_seed_range(0..12) {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), intact_bytes.clone());
        let byte_index =
            rng.usize(..[16, HEADER_BYTES, bytes.len(), bytes.len()][seed as usize % 4]);
        bytes[byte_index] ^= rng.u8(1..);
        sandbox.write_file("journal", bytes);
        println!("seed {seed}: byte {byte_index}");
        sandbox
            .run_sh(command_line)
            .assert_exit_code(0)
            .assert_stdout_equals(&expected)
            .assert_stderr_contains("the journal is corrupt");
        let executed_count = take_executed_inputs(&sandbox).len();
        assert!(executed_count <= 1, "{executed_count} jobs ran again");
        rerun_count += executed_count;
        sandbox.assert_sh_stdout(command_line, &expected);
        assert!(take_executed_inputs(&sandbox).is_empty());
    }
    println!("{rerun_count} jobs ran again");
}

#[test]
fn version_1_journal_keeps_its_records_when_appended_to() {
    let sandbox = Sandbox::new();
    let version_1_bytes = include_bytes!("../../data/version-1.journal");
    sandbox.write_file("journal", version_1_bytes);
    for (inputs, expected_trace) in [("a b", "echo b\n"), ("a b c", "echo c\n"), ("a b c", "")] {
        sandbox
            .run_sh(&format!("parun -k -t --resume journal echo {inputs}"))
            .assert_exit_code(0)
            .assert_stdout_equals(&(inputs.replace(' ', "\n") + "\n"))
            .assert_stderr_equals(expected_trace);
    }
    assert!(
        fs::read(sandbox.get_path("journal"))
            .unwrap()
            .starts_with(version_1_bytes)
    );
}

#[test]
fn version_1_journal_of_another_command_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write_file("journal", include_bytes!("../../data/version-1.journal"));
    sandbox
        .run_sh("parun --resume journal true a")
        .assert_exit_code(2)
        .assert_stderr_contains("another command");
}
