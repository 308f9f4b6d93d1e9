//! Tests the hints that are printed when the jobs of a suspicious command line fail.

use super::support::parse_config;

#[test]
fn failure_hint_for_likely_mistake_suggests_fix() {
    for (command_line, expected) in [
        ("sort '<' {} ::: a", "parun 'sort < {}' ::: a"),
        ("gzip -k -9 -v ::: a b c -j4", "-j4 gzip -k -9 -v ::: a b c"),
        ("'flip.sh {} > out' a", "write ./flip.sh"),
        ("-a runs.csv train {rate}", "use --csv"),
        ("--ok-status 1 grep x ::: a", "--ok-status 0,1"),
    ] {
        let hint = parse_config(command_line).display.failure_hint;
        assert!(
            hint.expect(command_line).contains(expected),
            "{command_line}"
        );
    }
}

#[test]
fn failure_hint_for_correct_command_line_is_absent() {
    for command_line in ["'cat {} | wc -l' a", "'flip.sh -v' a", "-s ./flip.sh a"] {
        assert_eq!(
            parse_config(command_line).display.failure_hint,
            None,
            "{command_line}"
        );
    }
}
