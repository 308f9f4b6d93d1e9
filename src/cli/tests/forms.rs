//! Tests how operands are classified as command or inputs.

use super::support::{assert_parses_as, assert_usage_errors, parse_config};

#[test]
fn operands_in_each_form_select_command_and_input_source() {
    assert_parses_as(&[
        ("flip.sh a.log b.log", "flip.sh @ < a.log b.log"),
        ("'convert {} {.}.png' a.log", "convert @ @.png < a.log"),
        ("A=1 B={%} run a b", "[A=1] [B=@] run @ < a b"),
        ("gzip -9 ::: a.log -j4", "gzip -9 @ < a.log -j4"),
        ("gzip :::", "gzip @ < "),
        ("gzip -9 :::: list", "gzip -9 @ < file list"),
        ("flip.sh", "flip.sh @ < stdin"),
        ("cp {} src", "cp @ src < stdin"),
        ("ls -l -j {}", "ls -l -j @ < stdin"),
        ("grep -c foo", "grep -c foo @ < stdin"),
        ("-a list docker rm", "docker rm @ < file list"),
        ("-ka - docker rm", "docker rm @ < stdin"),
        ("-0 docker rm", "docker rm @ < stdin"),
        ("-I% mv % {}", "mv @ {} < stdin"),
        ("--csv echo x :::: t.csv", "echo x @ < file t.csv"),
        ("-s 'echo hi' a {}", "CODE < a {}"),
        ("-s 'echo hi'", "CODE < stdin"),
        ("--args flip.sh ::: {} -x", "flip.sh @ < ::: {} -x"),
        ("--args flip.sh", "flip.sh @ < "),
        ("--commands", "INPUT_AS_CODE < stdin"),
        ("--commands 'a b' c", "INPUT_AS_CODE < a b c"),
        ("-j -1 --progress -- -odd a", "-odd @ < a"),
        ("rm -dash a.log", "rm @ < -dash a.log"),
        ("echo a{2} '${HOME}'", "echo @ < a{2} ${HOME}"),
    ]);
}

#[test]
fn multiple_lists_form_cartesian_product_or_zip() {
    assert_parses_as(&[
        ("echo {2} ::: a b :::+ 1 2 ::: x", "echo @ < a b + 1 2 x x"),
        ("echo :::: f - ::::+ g", "echo @ < file f x stdin + file g"),
    ]);
}

#[test]
fn numbered_placeholder_with_multiple_lists_sets_required_column_count() {
    assert_eq!(
        parse_config("echo {2} ::: a ::: b")
            .inputs
            .required_column_count,
        2
    );
}

#[test]
fn form_with_missing_or_extra_operand_is_usage_error() {
    assert_usage_errors(&[
        ("", "no command"),
        ("::: a", "--commands"),
        ("echo ::::", "requires a file"),
        ("echo :::+ a", "start with :::"),
        ("echo :::: - -", "only one list"),
        ("-s code word ::: a", "word is not an input"),
        ("-0 -s code word", "word is not an input"),
    ]);
}
