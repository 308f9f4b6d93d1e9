//! `--init`: jobs use the calling shell's functions and state, in scripts and interactive shells.

use std::os::unix::process::ExitStatusExt;

use crate::common::shells::test_in_shells;
use crate::common::{
    CommandOutput, CommandRunner, Pty, Sandbox, Signal, get_process_state, wait_for_value,
    wait_until_exited, wait_until_stopped,
};

test_in_shells! {
    [bash, zsh]:
    function_reads_unexported_variables,
    job_inherits_caller_shell_options,
    function_runs_in_pipelines_substitutions_and_nested_jobs,
    function_is_detected_in_every_command_form,
    functions_and_aliases_override_programs_except_option_aliases,
    program_command_receives_no_shell_state,
    caller_state_is_unchanged_after_run,
    ctrl_c_terminates_calling_script,
}

test_in_shells! {
    [bash, zsh, fish]:
    interactive_function_can_be_suspended_resumed_and_interrupted,
}

/// Writes its PID to the file `pid`, then sleeps.
const SLEEP_SCRIPT: &str = "echo $$ >pid; exec sleep 600";

fn format_init_command(shell: &str) -> String {
    match shell {
        "fish" => "parun --init fish | source".into(),
        _ => format!(r#"eval "$(parun --init {shell})""#),
    }
}

/// Runs `code` from a script file, because an alias applies only to later lines of a file.
fn run_script_with_init(sandbox: &Sandbox, shell: &str, code: &str) -> CommandOutput {
    let init_command = format_init_command(shell);
    sandbox.write_file("script", format!("{init_command}\n{code}\n"));
    sandbox
        .build_command(shell)
        .arg("script")
        .run_to_completion()
}

#[track_caller]
fn assert_script_stdout(shell: &str, code: &str, expected_stdout: &str) {
    let output = run_script_with_init(&Sandbox::new(), shell, code);
    assert_eq!(output.assert_success(), expected_stdout);
}

fn function_reads_unexported_variables(shell: &str) {
    let code = r#"set -euo pipefail
        text=$'it\'s\ndeclare -- x'; list=(1 '2 3'); typeset -A map empty; map[key]=value
        readonly constant=4; export exported=5; IFS=:
        inner() { printf '%s|' "$@"; }
        f() { empty[$1]=6; inner "$1" "$text" "${list[*]}" "${map[key]}" $constant $exported "${empty[@]}" "$scoped"; }
        caller() { local scoped=7; parun f 'a b'; }
        caller"#;
    assert_script_stdout(shell, code, "a b|it's\ndeclare -- x|1:2 3|value|4|5|6|7|");
}

fn job_inherits_caller_shell_options(shell: &str) {
    let code = r#"set -euCa -o pipefail
        f() { echo $1; eval "$1"; echo unreachable; }
        parun -j1 f 'false' 'false|true' ':$unset' 'echo>script' 2>/dev/null || echo "exit=$?""#;
    assert_script_stdout(
        shell,
        code,
        "false\nfalse|true\n:$unset\necho>script\nexit=1\n",
    );
}

fn function_runs_in_pipelines_substitutions_and_nested_jobs(shell: &str) {
    let code = r#"f() { echo "<$1>"; }; outer() { parun -k f "$1"1 "$1"2; }
        printf 'a\nb\n' | parun -k f | cat
        echo "$(parun f c)"
        parun outer d
        parun f e <&-"#;
    assert_script_stdout(shell, code, "<a>\n<b>\n<c>\n<d1>\n<d2>\n<e>\n");
}

fn function_is_detected_in_every_command_form(shell: &str) {
    let code = r#"f() { echo "${A-}$*"; }; x=var
        parun -j 2 -kj2 -kj 2 --timeout 60 --retries=1 f 1
        parun -- A=env f ::: 2
        parun 'A=one f word' 3
        parun -ks 'f $x$1' 4
        parun 'f {} | cat' 5
        parun 'eval f {}' 6
        echo f 7 | parun --commands
        parun --setup 'export A=$x' printenv A
        parun --then 'f "$(cat)"' echo 8
        echo 9 | parun --xargs echo"#;
    assert_script_stdout(
        shell,
        code,
        "1\nenv2\noneword 3\nvar4\n5\n6\n7\nvar\n8\n9\n",
    );
}

/// An alias that only adds options to the program of the same name, as `seq` does, is ignored.
fn functions_and_aliases_override_programs_except_option_aliases(shell: &str) {
    let code = r#"[ -z "${BASH-}" ] || shopt -s expand_aliases
        basename() { echo function; }; read() { echo unexpected; }; printf() { echo unexpected; }
        alias dirname='echo alias' seq='seq -s,' set='echo unexpected'
        parun basename a/b; parun dirname a/b; parun seq 2"#;
    assert_script_stdout(shell, code, "function\nalias a/b\n1\n2\n");
}

fn program_command_receives_no_shell_state(shell: &str) {
    // The mock `parun` prints the arguments that the shell function passes to the executable.
    let code = r#"mkdir bin; printf '#!/bin/sh\necho "$*"\n' >bin/parun; chmod +x bin/parun
        PATH=$PWD/bin:$PATH; f() { :; }
        parun -j 2 gzip f; parun 'convert {} {..}.png' a; parun --xargs -s 9 f"#;
    assert_script_stdout(
        shell,
        code,
        "-j 2 gzip f\nconvert {} {..}.png a\n--xargs -s 9 f\n",
    );
}

fn caller_state_is_unchanged_after_run(shell: &str) {
    let code = r#"f() { x=2; cd /; echo job >&9; }; x=1
        exec 9>fd9.log; trap 'echo exit-trap' EXIT; true & wait
        print_state() { echo "$! $- $x $PWD"; set +o; trap; echo /proc/$$/fd/*; set | grep -a '^parun_'; }
        print_state >before; parun f a; parun true a; print_state >after
        cmp before after; cat fd9.log"#;
    assert_script_stdout(shell, code, "job\nexit-trap\n");
}

#[test]
#[ignore = "requires bash-completion"]
fn bash_completion_functions_are_transferred_without_errors() {
    let code = r#". /usr/share/bash-completion/bash_completion; shopt -u extglob
        f() { declare -F _filedir; shopt -q extglob || echo off; }; parun f a"#;
    assert_script_stdout("bash", code, "_filedir\noff\n");
}

#[test]
#[ignore = "requires zsh"]
fn zsh_nondefault_options_do_not_modify_inputs() {
    let code = r#"autoload -Uz compinit is-at-least; compinit -Du; zmodload zsh/mathfunc
        f() { is-at-least 1 && print -r -- "$1" $(( int(2.5) )) ${list[0]} }; list=(first)
        setopt rcquotes ksharrays shwordsplit extendedglob magicequalsubst; alias -g L='| wc'
        parun -k f 'L' "''" 'a==ls'"#;
    assert_script_stdout("zsh", code, "L 2 first\n'' 2 first\na==ls 2 first\n");
}

#[test]
#[ignore = "requires fish"]
fn fish_functions_and_variables_are_transferred() {
    let code = r#"set list 1 "it's"\n2
        function f; echo $A $argv $list[2]; end
        function on_exit --on-event fish_exit; echo exit-handler; end
        alias dirname 'echo alias'; alias seq 'seq -s,'
        echo a | parun -kj 2 f | cat
        parun A=env f ::: b
        parun -s 'count $list' c
        parun dirname d; parun seq 2
        parun -s false e 2>/dev/null; echo $status"#;
    let expected_stdout = "a it's\n2\nenv b it's\n2\n2\nalias d\n1\n2\n1\nexit-handler\n";
    assert_script_stdout("fish", code, expected_stdout);
}

fn ctrl_c_terminates_calling_script(shell: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_script("sleep.sh", SLEEP_SCRIPT);
    let init_command = format_init_command(shell);
    let code = format!("{init_command}; f() {{ ./sleep.sh; }}; parun f a; echo >continued");
    let mut pty = Pty::spawn_command(&mut sandbox.build_shell_command(shell, &code));
    let job_pid = sandbox.wait_for_pid("pid");
    pty.send_keys("\x03");
    assert_eq!(pty.wait_for_exit().signal(), Some(Signal::INT.as_raw()));
    assert!(!sandbox.get_path("continued").exists());
    wait_until_exited(job_pid);
}

fn interactive_function_can_be_suspended_resumed_and_interrupted(shell: &str) {
    let (no_config_option, function, exit_code_variable) = match shell {
        "bash" => ("--norc", "f() { ./sleep.sh; }", "$?"),
        "zsh" => ("-f", "f() { ./sleep.sh; }", "$?"),
        _ => ("--no-config", "function f; ./sleep.sh; end", "$status"),
    };
    let sandbox = Sandbox::new();
    sandbox.write_script("sleep.sh", SLEEP_SCRIPT);
    let pty = Pty::spawn_command(sandbox.build_command(shell).args([no_config_option, "-i"]));
    let init_command = format_init_command(shell);
    pty.send_keys(&format!("{init_command}\n{function}\nparun -j1 f a b\n"));
    let job_pid = sandbox.wait_for_pid("pid");

    pty.send_keys("\x1a");
    wait_until_stopped(job_pid);
    pty.send_keys("echo >prompt; fg\n");
    sandbox.wait_for_line("prompt");
    wait_for_value("the job to resume", || {
        (get_process_state(job_pid) == Some('S')).then_some(())
    });

    pty.send_keys("\x03");
    wait_until_exited(job_pid);
    pty.send_keys(&format!(
        "parun -s 'exit 3' a; echo {exit_code_variable} >exit_code\n"
    ));
    assert_eq!(sandbox.wait_for_line("exit_code"), "1");
    assert_eq!(sandbox.wait_for_pid("pid"), job_pid, "job b must not start");
}

#[test]
#[ignore = "requires ImageMagick, zsh and fish"]
fn function_flips_jpeg_files() {
    for shell in ["bash", "zsh", "fish"] {
        let sandbox = Sandbox::new();
        let create_image = "convert -size 16x16 xc:white xc:black -append";
        sandbox
            .run_sh(&format!(
                "{create_image} a.jpg; {create_image} \"it's b.jpg\""
            ))
            .assert_success();
        let function = match shell {
            "fish" => "function flip; mogrify -flip $argv; end",
            _ => r#"flip() { mogrify -flip "$1"; }"#,
        };
        run_script_with_init(&sandbox, shell, &format!("{function}; parun flip *.jpg"))
            .assert_success();
        // Prints 1 for each image whose top-left pixel is white, and 0 if it is black.
        let print_pixels = "identify -format '%[fx:round(p{0,0})]' *.jpg";
        assert_eq!(sandbox.run_sh(print_pixels).assert_success(), "00");
    }
}
