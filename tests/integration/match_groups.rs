//! `--match`, and a table that is crossed with lists.

use crate::common::Sandbox;

const PARUN_MATCH: &str = "parun -k --match '(?<sample>[^/]+)_R1'";

#[test]
fn named_group_is_placeholder_and_stops_appending() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        ("echo {sample} ::: d/a_R1.fq", "a\n"),
        (
            "echo {} {sample.} {print} ::: d/a.x_R1.fq",
            "d/a.x_R1.fq a {print}\n",
        ),
        ("'echo {sample} | cat' 'd/a;b_R1.fq'", "a;b\n"),
        ("echo {sample} {2} ::: a_R1 ::: 1 2", "a 1\na 2\n"),
        ("--save 'o/{sample}' echo a_R1 b_R1 && cat o/b", "b_R1\n"),
        (
            "-s 'echo {sample}; [ {sample} = b ] || parun_add b_R1' a_R1",
            "a\nb\n",
        ),
    ] {
        sandbox.assert_sh_stdout(&format!("{PARUN_MATCH} {arguments}"), expected);
    }
}

#[test]
fn input_without_match_fails_only_its_job() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(&format!(
            "{PARUN_MATCH} --save 'o/{{sample}}.txt' echo x a_R1 y"
        ))
        .assert_exit_code(1)
        .assert_stderr_contains("x failed: the input does not match the pattern of --match");
    sandbox.assert_sh_stdout("ls -A o", "a.txt\n");
}

#[test]
fn group_that_names_existing_file_is_not_an_input() {
    Sandbox::new().assert_sh_stdout(
        &format!("touch a; {PARUN_MATCH} --log ./{{sample}} echo a_R1; cat a"),
        "a_R1\na_R1\n",
    );
}

#[test]
fn target_from_group_is_up_to_date_in_second_run() {
    let command_line =
        r"parun --match '(?<stem>.*)\.src' --target {stem} cp -v {} {target} ::: a.src";
    Sandbox::new().assert_sh_stdout(
        &format!("echo x > a.src; {command_line} > log; {command_line}; cat a"),
        "x\n",
    );
}

#[test]
fn invalid_use_of_match_is_rejected() {
    for (arguments, expected) in [
        ("'(' echo a", "unclosed group"),
        ("'(a)' echo a", "expected a named group"),
        ("'(?<q>a)' echo a", "rename the group"),
        ("'(?<sample>a)' echo {sampel} ::: a", "write {sample}"),
        ("'(?<target>a)' --target t echo a", "{target}"),
        ("'(?<a>a)' -n2 echo a", "cannot be used with -n"),
        ("'(?<a>a)' --csv echo", "cannot be used with --csv"),
        ("'(?<a>a)' --repeat 2 echo", "requires inputs"),
    ] {
        Sandbox::new()
            .run_sh(&format!("parun --match {arguments}"))
            .assert_exit_code(2)
            .assert_stderr_contains(expected);
    }
}

#[test]
fn table_with_lists_yields_cartesian_product() {
    let sandbox = Sandbox::new();
    sandbox.write_file("t.csv", "id,file\na,a.fq\nb,b.fq\n");
    sandbox.write_file("t.jsonl", "{\"id\": \"a\"}\n");
    sandbox.write_file("list", "x\n");
    for (arguments, expected) in [
        (
            "--csv -a t.csv echo {id} k{3} ::: 1 2",
            "a k1\na k2\nb k1\nb k2\n",
        ),
        (
            "--csv -a - echo :::: list ::: 1 :::+ 2 < t.csv",
            "a a.fq x 1 2\nb b.fq x 1 2\n",
        ),
        ("--jsonl -a t.jsonl echo {id} {2} ::: 1 2", "a 1\na 2\n"),
        ("--csv -a t.csv echo {id} :::", ""),
    ] {
        sandbox.assert_sh_stdout(&format!("parun -k {arguments}"), expected);
    }
}

#[test]
fn invalid_table_product_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write_file("t.csv", "id,file\na,a.fq\n");
    for (arguments, expected) in [
        ("--csv -a t.csv echo {4} ::: 1", "{!4}"),
        ("--csv echo {id} ::: 1", "-a"),
        ("--csv -a - echo {id} :::: -", "only one list"),
        ("--csv --pipe -a t.csv cat ::: 1", "cannot be used with"),
    ] {
        sandbox
            .run_sh(&format!("parun {arguments}"))
            .assert_exit_code(2)
            .assert_stderr_contains(expected);
    }
}
