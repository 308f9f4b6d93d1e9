//! Several input groups: Cartesian products with `:::`, and zipped groups with `:::+`.

use crate::common::Sandbox;

#[test]
fn multiple_groups_produce_cartesian_product() {
    let sandbox = Sandbox::new();
    sandbox.write_file("list", "1\n2\n");
    for (command_line, expected) in [
        ("parun -k echo ::: a b :::: list", "a 1\na 2\nb 1\nb 2\n"),
        ("parun -k echo {2}{1.} :::: list ::: a.c", "a.c1\na.c2\n"),
        (r#"parun -k -s 'echo "$2$1"' ::: a b ::: 1"#, "1a\n1b\n"),
    ] {
        sandbox.assert_sh_stdout(command_line, expected);
    }
}

#[test]
fn product_with_empty_group_runs_no_job() {
    Sandbox::new().assert_sh_stdout("parun echo ::: a b :::", "");
}

#[test]
fn large_product_is_generated_lazily() {
    Sandbox::new().assert_sh_stdout(
        "n=$(seq 1000); parun -k echo ::: $n ::: $n ::: $n ::: $n | head -2",
        "1 1 1 1\n1 1 1 2\n",
    );
}

#[test]
fn plus_separator_zips_group_with_previous_group() {
    Sandbox::new().assert_sh_stdout("parun -k echo ::: a b :::+ 1 2 ::: x", "a 1 x\nb 2 x\n");
}

#[test]
fn zipped_arguments_of_unequal_length_are_rejected() {
    Sandbox::new()
        .run_sh("parun echo ::: a b :::+ 1")
        .assert_exit_code(2)
        .assert_stderr_contains("equal length")
        .assert_stdout_equals("");
}

#[test]
fn zipped_file_of_unequal_length_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write_file("list", "1\n2\n3\n");
    sandbox
        .run_sh("parun echo ::: a b ::::+ list")
        .assert_exit_code(2)
        .assert_stderr_contains("equal length");
}
