//! Compares parun with GNU parallel itself.

use super::fixtures::{GNU_PARALLEL, run_with_link, run_with_parun};
use super::generator::generate_code;
use crate::common::read_seed_range;

/// GNU parallel takes about 0.2 s to start. `PARUN_TEST_SEEDS` selects more rounds.
const DEFAULT_ROUND_COUNT: u64 = 40;

#[test]
#[ignore = "requires the Debian package parallel"]
fn generated_command_lines_match_gnu_parallel() {
    let describe_mismatch = |seed| {
        let code = generate_code(seed);
        let (expected, actual) = (run_with_link(GNU_PARALLEL, &code), run_with_parun(&code));
        let (call, expected, actual) = (code.lines().next()?, expected.stdout, actual.stdout);
        (actual != expected)
            .then(|| format!("seed {seed}: {call}\nexpected {expected:?}\n  actual {actual:?}"))
    };
    let mismatches: Vec<_> = (read_seed_range(0..DEFAULT_ROUND_COUNT))
        .filter_map(describe_mismatch)
        .collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
#[ignore = "requires the Debian packages bats and parallel"]
fn bats_suite_has_same_report_as_with_gnu_parallel() {
    let code = r#"
        for name in first 'second file' third; do
            printf '@test "%s" { %s; }\n' "$name passes" true "$name fails" 'echo detail; false' \
                "$name is skipped" skip > "$name.bats"
        done
        bats --jobs 4 --tap ."#;
    let expected = run_with_link(GNU_PARALLEL, code).assert_exit_code(1).stdout;
    assert!(
        expected.starts_with("1..9\nok 1 first passes\nnot ok 2"),
        "{expected}"
    );
    run_with_parun(code)
        .assert_exit_code(1)
        .assert_stdout_equals(&expected);
}
