//! The forms of the command line, and the arguments and environment that a job receives.

use crate::common::{CommandRunner, Sandbox};
use crate::fixtures::{SPECIAL_INPUTS, create_argv_printer_sandbox, get_special_arguments};

/// Concatenates `SPECIAL_INPUTS`, each between `prefix` and `suffix`.
fn join_special_inputs(prefix: &[u8], suffix: &[u8]) -> Vec<u8> {
    SPECIAL_INPUTS
        .map(|input| [prefix, input, suffix].concat())
        .concat()
}

#[test]
fn every_form_runs_one_job_per_input() {
    let sandbox = create_argv_printer_sandbox();
    for (command_line, expected) in [
        ("parun -k args.sh a b", "[a]\n[b]\n"),
        ("parun -k 'args.sh {} {.}.png' a.jpg", "[a.jpg][a.png]\n"),
        ("parun -k args.sh -9 ::: a b", "[-9][a]\n[-9][b]\n"),
        ("parun -k args.sh -9 :::: list", "[-9][a]\n[-9][b]\n"),
        ("cat list | parun -k args.sh", "[a]\n[b]\n"),
        (
            "cat list | parun -k args.sh {} list",
            "[a][list]\n[b][list]\n",
        ),
        (
            "cat list | parun -k args.sh -c x",
            "[-c][x][a]\n[-c][x][b]\n",
        ),
        ("parun -k -a list args.sh rm", "[rm][a]\n[rm][b]\n"),
        ("cat list | parun -k -a - args.sh rm", "[rm][a]\n[rm][b]\n"),
        (
            r"printf 'a\0b' | parun -k -0 args.sh rm",
            "[rm][a]\n[rm][b]\n",
        ),
        (r"printf 'a \tb' | parun -k -d '\t' args.sh", "[a ]\n[b]\n"),
        (
            "cat list | parun -k -I @ args.sh {} @",
            "[{}][a]\n[{}][b]\n",
        ),
        (r#"parun -k -s 'echo "<$1>"' a b"#, "<a>\n<b>\n"),
        (r#"cat list | parun -k -s 'echo "<$1>"'"#, "<a>\n<b>\n"),
        ("parun -k --args args.sh ::: {} -j4", "[:::]\n[{}]\n[-j4]\n"),
        ("cat list | parun --args args.sh", ""),
        ("echo 'echo a | tr a b' | parun --commands", "b\n"),
    ] {
        sandbox.assert_sh_stdout(command_line, expected);
    }
}

#[test]
fn input_with_special_characters_is_one_unmodified_argument() {
    let sandbox = create_argv_printer_sandbox();
    for command in [
        &["args.sh"][..],
        &["args.sh", "{}"],
        &["args.sh {}"],
        &["./args.sh {} | cat"],
        &["./args.sh \"{}\" | cat"],
        &["./args.sh '{}' | cat"],
        &["env", "sh", "-c", "./args.sh {}"],
        &["eval ./args.sh {q} | cat"],
    ] {
        let output_from_arguments = sandbox
            .build_parun_command(["-k"])
            .args(command)
            .arg(":::")
            .args(get_special_arguments())
            .run_to_completion();
        let output_from_stdin = sandbox
            .build_parun_command(["-k", "-0"])
            .args(command)
            .run_with_stdin(join_special_inputs(b"", b"\0"));
        for output in [output_from_arguments, output_from_stdin] {
            assert!(
                output.stdout_bytes == join_special_inputs(b"[", b"]\n"),
                "{command:?}: {output:?}"
            );
        }
    }
    assert!(!sandbox.has_file("injected"));
}

#[test]
fn command_arguments_without_placeholders_are_unmodified() {
    let sandbox = create_argv_printer_sandbox();
    for (command_line, expected) in [
        ("echo a | parun args.sh -l -j {}", "[-l][-j][a]\n"),
        (
            r"parun args.sh 'x\y' '$HOME' '*' ::: a",
            "[x\\y][$HOME][*][a]\n",
        ),
        (r#"parun "args.sh 'x  y' -9" a"#, "[x  y][-9][a]\n"),
        (
            "parun args.sh '{print $1}' '${HOME}' 'a{2}' '{{.Name}}' ::: a",
            "[{print $1}][${HOME}][a{2}][{{.Name}}][a]\n",
        ),
    ] {
        sandbox.assert_sh_stdout(command_line, expected);
    }
}

#[test]
fn assignment_before_command_sets_environment_variable() {
    let sandbox = Sandbox::new();
    sandbox.assert_sh_stdout("parun A=1 printenv ::: A", "1\n");
    sandbox.assert_sh_stdout("parun 'A={} printenv A' 'x y'", "x y\n");
}

#[test]
fn path_placeholders_strip_extension_only_from_last_component() {
    create_argv_printer_sandbox().assert_sh_stdout(
        "parun -k args.sh {1} {.} {..} {/} {//} {/.} {%.gz} ::: a.tar.gz .bashrc d.x/f d/",
        "[a.tar.gz][a.tar][a][a.tar.gz][.][a.tar][a.tar]\n\
         [.bashrc][.bashrc][.bashrc][.bashrc][.][.bashrc][.bashrc]\n\
         [d.x/f][d.x/f][d.x/f][f][d.x][f][d.x/f]\n\
         [d/][d/][d/][d][.][d][d/]\n",
    );
}

#[test]
fn job_and_slot_numbers_start_at_one() {
    Sandbox::with_script("job.sh", "echo $1 $2 $PARUN_JOB $PARUN_SLOT")
        .assert_sh_stdout("parun -j1 job.sh {#} {%} ::: a b", "1 1 1 1\n2 1 2 1\n");
}

#[test]
fn file_name_with_leading_dash_is_passed_as_relative_path() {
    let sandbox = create_argv_printer_sandbox();
    sandbox.write_file("-rf", "");
    sandbox.assert_sh_stdout("parun args.sh -rf", "[./-rf]\n");
    let output = sandbox
        .build_parun_command(["-k", "args.sh"])
        .run_with_stdin("-rf\n-x\n");
    assert_eq!(output.assert_success(), "[./-rf]\n[-x]\n");
}
