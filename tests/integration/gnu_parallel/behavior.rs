//! The rules of the front end, with expected values that were observed in GNU parallel.

use super::fixtures::run_with_parun;

#[track_caller]
fn assert_outputs(cases: &[(&str, &str)]) {
    for (code, expected_stdout) in cases {
        assert_eq!(
            run_with_parun(code).assert_success(),
            *expected_stdout,
            "{code}"
        );
    }
}

#[test]
fn command_with_special_inputs_quotes_them_unless_they_name_the_program() {
    assert_outputs(&[
        (
            r#"parun --parallel -k --dry-run x ::: '' "'a" a=b"#,
            "x ''\nx \"'\"'a'\nx 'a=b'\n",
        ),
        ("parallel --dry-run './{} {}' ::: 'a b'", "./a b a b\n"),
        ("parallel --dry-run 'v={} x' ::: 'a b'", "v='a b' x\n"),
        ("parallel -q printf '[%s]' {} {2} ::: a", "[a][]"),
        ("parallel -q echo '$v;' '<{}>' ::: 'a  b'", "$v; <a  b>\n"),
        ("printf 'echo a\\n\\necho b\\n' | parallel -k", "a\nb\n"),
    ]);
}

#[test]
fn job_in_calling_shell_has_exported_functions_and_variables() {
    assert_outputs(&[
        (
            "f() { echo $1$PARALLEL_SEQ$PARALLEL_JOBSLOT; }; export -f f; parallel -j1 f ::: a b",
            "a11\nb21\n",
        ),
        (
            "parallel -j2 'echo ${OMP_NUM_THREADS-unset} #' ::: a b",
            "unset\nunset\n",
        ),
        ("parallel --wd 'new/{}' 'basename \"$PWD\" #' ::: a", "a\n"),
    ]);
}

#[test]
fn plain_command_has_same_result_as_in_shell() {
    assert_outputs(&[
        (
            "parallel -k basename -- {} .c ::: 'd/a  $b.c' '' '*'",
            "a  $b\n\n*\n",
        ),
        ("seq 3 | parallel -k -n2 basename -a", "1\n2\n3\n"),
        (
            "seq() { echo function; }; export -f seq; parallel seq ::: 1",
            "function\n",
        ),
        ("parallel echo ::: --version", "--version\n"),
    ]);
}

#[test]
fn replacement_strings_expand_as_in_gnu_parallel() {
    assert_outputs(&[
        (
            "parallel --dry-run x {.} {/} {//} {/.} {#} {%} ::: d/.a",
            "x d/ .a d '' 1 1\n",
        ),
        (
            "parallel --dry-run x {-1} {2/} [{3}] {a} ::: a ::: d/b",
            "x d/b b [] {a}\n",
        ),
        ("parallel -I @ --dry-run x @ {} {.} ::: a.c", "x a.c {} a\n"),
        (
            "parallel --plus --dry-run x {..} {+.} {+/} {%.c} {/b/X} {##} ::: a/b.b.c",
            "x a/b c a a/b.b a/X.b.c 1\n",
        ),
        (
            "printf 'n,v\\na.c , 1\\n' | parallel -C, --header : echo {v}{n.}",
            "1a\n",
        ),
    ]);
}

#[test]
fn sources_of_unequal_length_are_truncated_repeated_or_padded() {
    assert_outputs(&[
        ("parallel -k echo ::: a b c :::+ 1 2", "a 1\nb 2\n"),
        (
            "parallel -k --link echo ::: a b c ::: 1 2",
            "a 1\nb 2\nc 1\n",
        ),
        ("parallel --dry-run x ::: a :::: /dev/null", "x a ''\n"),
        ("parallel echo never :::", ""),
    ]);
}

#[test]
fn batch_options_select_context_replacement() {
    assert_outputs(&[
        ("seq 3 | parallel -k -n2 echo a{}b", "a1 2b\na3b\n"),
        ("seq 3 | parallel -k -N2 echo a{}b", "a1b a2b\na3b\n"),
        ("seq 5 | parallel -k -j2 -X echo", "1 2 3\n4 5\n"),
        ("seq 2 | parallel -k -N0 echo {#}{}", "1\n2\n"),
        ("seq 40000 | parallel -j1 -m echo | wc -w", "40000\n"),
    ]);
}

#[test]
fn block_options_split_at_the_same_offsets_as_gnu_parallel() {
    assert_outputs(&[
        (
            "seq 50 | parallel -k --pipe --block 50 wc -c",
            "48\n48\n45\n",
        ),
        (
            "seq 50 >f; parallel -k --pipepart -a f --block 50 wc -c",
            "51\n51\n39\n",
        ),
        (
            "seq 5 | parallel -k -j2 --pipe --round-robin -N1 paste -sd,",
            "1,3,5\n2,4\n",
        ),
        (
            "seq 200000 | parallel -k -j2 --pipe --round-robin -N100000 head -n1",
            "1\n100001\n",
        ),
        ("seq 7 | parallel -k --pipe -L3 wc -l", "6\n1\n"),
        (
            "seq 50 | parallel -k --pipe --recend '' --block 100 wc -c",
            "100\n41\n",
        ),
    ]);
}

#[test]
fn output_of_job_is_stdout_then_stderr_without_added_newline() {
    assert_outputs(&[
        (
            "parallel -k -j2 'echo e{} >&2; printf o{}' ::: 1 2 2>&1",
            "o1e1\no2e2\n",
        ),
        (
            "parallel -k --lb --tagstring '<{}>' printf ::: 'a\\nb'",
            "<a\\nb>\ta\n<a\\nb>\tb",
        ),
        ("parallel -v --tag echo ::: a", "a\techo a\na\ta\n"),
        (
            "parallel --retries 2 'echo {} >>f; cat f; false' ::: a; true",
            "a\na\n",
        ),
    ]);
}

#[test]
fn exit_code_counts_failures_or_follows_halt_condition() {
    for (arguments, exit_code) in [
        ("exit ::: 0 3 4", 2),
        ("false ::: {1..102}", 101),
        ("-j1 --halt 1 exit ::: 0 7 8", 7),
        ("-j1 --halt now,fail=2 exit ::: 7 8 9", 2),
        ("-j1 --halt now,fail=50% exit ::: 3 0 5 6 0", 60),
        ("-j1 --halt now,success=1 exit ::: 3 0 5", 0),
        ("-a missing echo", 255),
        ("--minversion 99990101", 255),
    ] {
        run_with_parun(&format!("parallel {arguments}")).assert_exit_code(exit_code);
    }
}

#[test]
fn resume_skips_jobs_by_their_number_in_job_log() {
    let code = "run() { parallel -j1 --joblog log \"$@\"; }
        run 'exit {}' ::: 0 3
        run --resume 'echo resume {#}' ::: 0 3 0
        run --resume-failed 'echo failed {#}' ::: 0 3 0
        cut -f1,7,9 log";
    let log = "Seq\tExitval\tCommand\n1\t0\texit 0\n2\t3\texit 3\n3\t0\techo resume 3\n2\t0\techo failed 2\n";
    assert_outputs(&[(code, &format!("resume 3\nfailed 2\n{log}"))]);
}

#[test]
fn results_option_writes_three_files_for_each_job() {
    assert_outputs(&[
        (
            r"parallel --results r echo ::: a/b; cat 'r/1/a\_b'/{stdout,stderr,seq}",
            "a/b\n1",
        ),
        (
            "parallel --results 'r/{}' 'echo {} >&2' ::: a; cat r/a r/a.err r/a.seq",
            "a\n1",
        ),
    ]);
}

#[test]
fn tag_after_carriage_return_is_repeated() {
    assert_outputs(&[
        (
            r#"parallel --tag 'printf "a\rb\r" #' ::: x"#,
            "x\ta\rx\tb\r",
        ),
        (
            r#"parallel --tag --lb 'printf "a\r\n" #' ::: x"#,
            "x\ta\rx\t\n",
        ),
    ]);
}

#[test]
fn max_replace_args_with_multiple_repeats_context() {
    assert_outputs(&[
        ("seq 2 | parallel -j1 -m -N2 echo a{}", "a1 a2\n"),
        ("seq 2 | parallel -j1 --xargs -N2 echo a{}", "a1 a2\n"),
        ("seq 2 | parallel -j1 -m -L2 echo a{}", "a1 2\n"),
    ]);
}

#[test]
fn plus_doubled_operator_without_pattern_uses_second_character_as_pattern() {
    assert_outputs(&[
        ("parallel --plus 'echo {^^} {,,}' ::: aB", "aB aB\n"),
        ("parallel --plus 'echo {%%}' ::: 5%", "5\n"),
    ]);
}

#[test]
fn default_options_apply_unless_plain() {
    assert_outputs(&[
        ("PARALLEL='--tag -j1' parallel echo ::: a", "a\ta\n"),
        ("PARALLEL=--tag parallel --plain echo ::: a", "a\n"),
        (
            "mkdir ~/.parallel; echo --tag >~/.parallel/config; parallel echo ::: a",
            "a\ta\n",
        ),
    ]);
}

#[test]
fn unsupported_feature_is_named_and_nothing_runs() {
    for (arguments, expected_message) in [
        (
            "--sshlogin host",
            "--sshlogin is not supported; parun's own command line has --ssh",
        ),
        ("--tmux", "--tmux is not supported"),
        ("--no-such-option", "--no-such-option is not supported"),
        ("--tagstring '{= s/a/b/ =}'", "Perl expressions"),
        ("--plus --tagstring '{1##}'", "{1##}: it is not supported"),
        ("--colsep '(?=a)'", "lookaround"),
        ("--timeout 200%", "--timeout cannot be '200%'"),
    ] {
        run_with_parun(&format!("parallel {arguments} echo ::: a"))
            .assert_exit_code(255)
            .assert_stdout_equals("")
            .assert_stderr_contains(expected_message);
    }
}

#[test]
fn version_names_parun_and_ends_with_compatible_release() {
    let line = run_with_parun("parallel --version").assert_success();
    assert!(
        line.starts_with("parun ") && line.ends_with(" GNU parallel 20260922\n"),
        "{line}"
    );
}
