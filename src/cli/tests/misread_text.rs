//! Tests the usage errors for text that would be misread, and the correct lines that resemble them.

use super::fake_environment::FakeEnvironment;
use super::support::{assert_parses_as, assert_usage_errors, parse_config};
use crate::cli::environment::{StdinFile, StdinPipe};

#[track_caller]
fn assert_accepted(command_lines: &[&str]) {
    for command_line in command_lines {
        parse_config(command_line);
    }
}

#[test]
fn repetition_count_as_placeholder_is_rejected() {
    assert_usage_errors(&[
        ("-X sed -i -E 's/[0-9]{4}/Y/' {} ::: a b", "{!4}"),
        ("-n2 sed -i -E 's/[0-9]{4}/Y/' {} ::: a b", "{!4}"),
        (r"-n9 sed -E 's/\d{4}/Y/' {} ::: a b", "{!4}"),
        ("-X grep -E 'a{2}' ::: a b", "{!2}"),
        ("-X 'grep -E \"(ab){2}\" {} | wc' a b", "{!2}"),
        ("-n2 echo {1} {3} ::: a b", "always be empty with -n 2"),
        ("grep -E '[0-9]{1}' ::: a", "{!1}"),
        (
            "--csv grep -E '^.{8}$' {file}",
            "{!8} or specify another placeholder with -I",
        ),
        (
            "--colsep , grep -E '^.{8}$' {1}",
            "{!8} or specify another placeholder with -I",
        ),
        ("--csv grep -E 'a{2}' {file}", "{!2}"),
        ("grep -E '[ACGT]{2}' {1} ::: a ::: b", "{2:}"),
    ]);
}

#[test]
fn reflog_index_as_placeholder_is_rejected() {
    assert_usage_errors(&[
        ("git -C {} stash drop 'stash@{1}' ::: repo", "{!1}"),
        ("git -C {} reset 'main@{1}' ::: repo", "reflog"),
        ("'cd {1} && git show HEAD@{1}' repo", "reflog"),
    ]);
}

#[test]
fn column_number_in_ordinary_text_is_accepted() {
    assert_accepted(&[
        "ssh root@{1} ::: a",
        "ssh root@{1} mkdir {} ::: a",
        "git clone git@{1}:repo ::: a",
        "cp {} {1}.bak ::: a",
        "-n2 cp {1} out{2} {1}.{2} ::: a b c",
        "-X echo {} first={1} ::: a b",
        "ffmpeg -vf '[0:v]{1}[out]' '[{1}]{2}' out.{2} ::: a ::: b",
        "'echo $(date){1}' a",
        "echo '[INFO]{2:}' {1} ::: a ::: b",
    ]);
}

#[test]
fn escaped_placeholder_is_literal_in_every_layout() {
    for options in ["", "-X", "-n2", "--csv", "--jsonl", "--colsep ,"] {
        assert_parses_as(&[(
            &format!(
                "{options} -a - echo [0-9]{{!8}} {{!}} {{!#}} {{!a}} {{!/.}} {{!!a}} {{!a[1]}}"
            ),
            "echo [0-9]{8} {} {#} {a} {/.} {!a} {!a[1]} @ < stdin",
        )]);
    }
}

#[test]
fn misspelled_placeholder_is_rejected() {
    for placeholder in [
        "{./}",
        "{///}",
        "{//.}",
        "{/./}",
        "{/...}",
        "{...}",
        "{ /. }",
        "{1./}",
        "{/.q}",
        "{+/}",
        "{/.%_R1}",
        "{#src/.}",
        "{#src:.}",
        "{= s/a/b/ =}",
        "{=s/a/b/=}",
        "{2.}",
        "{name/.}",
    ] {
        for command_line in [
            format!("mv {{}} 'out/{placeholder}' ::: a"),
            format!("'cat {{}} > \"out/{placeholder}\"' a"),
            format!("--save 'out/{placeholder}' cat a"),
        ] {
            assert_usage_errors(&[(&command_line, placeholder)]);
        }
    }
    assert_usage_errors(&[
        ("mv {} {= s/a/b/ =} ::: a", "no Perl expressions"),
        ("--save 'out/{/.txt}' cat a", "invalid placeholder"),
        ("--save '{dir}/{/}' cat a", "{!dir}"),
        ("--log 'out/{/.txt' cat a", "no closing brace"),
    ]);
}

#[test]
fn braces_of_other_languages_are_accepted() {
    for text in [
        "{print $1/2}",
        "{ n++ }",
        "{a: .b}",
        "{a:.}",
        "{q:.}",
        "{a: ./2}",
        "[0-9]{2,4}",
        "a{3}",
        "{{.Name}}",
        "{{ . }}",
        "{{range .}}{{end}}",
        "/a/{=}",
        "/a/{=;p}",
        "/a/{/%/d}",
        "/a/{/./q}",
        "/a/{//d}",
        "/a/{s///}",
        "/a/{s/a/b/}",
        "{2q}",
        "{#id}",
        "{#fig:a .wide}",
        "{=html}",
        "{{=<% %>=}}",
        "{# a/b #}",
        "{:%Y/%m}",
        "{:.2f}",
        "${x//./}",
        "{./a,./b}",
        "f() {...} and",
        "{1..5}",
    ] {
        let expected = format!("tool {} @ < a", text.replace(' ', "_"));
        assert_parses_as(&[(&format!("tool '{text}' ::: a"), &expected)]);
    }
    assert_accepted(&["-I @ mv @ '{./}' ::: a", "--save '{{name}}/{}' cat a"]);
}

#[test]
fn quoted_operator_is_rejected_with_quoted_form() {
    assert_usage_errors(&[
        ("gzip {} '>' b ::: a", "parun 'gzip {} > b' ::: a"),
        ("gzip {} '|' b ::: a", "parun 'gzip {} | b' ::: a"),
        ("gzip {} '&&' rm {} ::: a", "parun 'gzip {} && rm {}' ::: a"),
        ("gzip -c '>' b ::: a", "parun 'gzip -c {} > b' ::: a"),
        (
            "echo 'a b' '>' {} ::: a",
            r#"parun 'echo "a b" > {}' ::: a"#,
        ),
        ("grep x {} '>>' b", "parun 'grep x {} >> b'"),
        ("-a list make {} '2>&1'", "'make {} 2>&1'"),
    ]);
}

#[test]
fn operator_as_ordinary_argument_is_accepted() {
    assert_accepted(&[
        "grep -c '>' {} ::: a",
        "grep -c '>' ::: a",
        "cut -d '|' -f1 ::: a",
        "cut {} -d '|' -f 1 ::: a",
        "awk -F '|' '{print $1}' {} ::: a",
        "expr {} '>' 3 ::: 4",
        "ssh host cat {q} '>' f ::: a",
        "tr '|' , ::: a",
        "tool {} --sep '|' out ::: a",
        "echo '>' {} ::: a",
        "echo {1} '|' {2} ::: a ::: b",
        r#"'compare {} ">" b' a"#,
        "echo ::: a '>' b",
    ]);
}

#[test]
fn mistyped_separator_is_rejected() {
    assert_usage_errors(&[
        ("gzip -9 ':::*.txt'", "parun gzip -9 ::: '*.txt'"),
        ("rm :: a b", "parun rm ::: a b"),
        ("gzip {} :: a b", "parun gzip {} ::: a b"),
        ("gzip -9::: a b", "parun gzip -9 ::: a b"),
        ("echo {1} {2} ::: a :: b", "::: a ::: b"),
    ]);
}

#[test]
fn colons_as_ordinary_argument_are_accepted() {
    assert_accepted(&[
        "ping :: ::1",
        "ping ::1 ::",
        "grep -c :: {}",
        "awk -F :: script {}",
        "echo ::: a :: b",
        "--args echo a :: b",
        "-a list echo :: b",
    ]);
    let environment = FakeEnvironment {
        stdin_pipe: StdinPipe::Direct,
        ..FakeEnvironment::default()
    };
    environment.parse_config("echo {} :: done");
}

#[test]
fn option_after_inputs_of_shell_code_is_rejected() {
    assert_usage_errors(&[
        (
            "--commands 'echo a' --tag",
            "parun --tag --commands 'echo a'",
        ),
        (
            "--commands ::: 'echo a' -j 2",
            "parun -j 2 --commands ::: 'echo a'",
        ),
        ("--commands 'echo a' --typo", "would be an input"),
        ("-s code a --tag", "parun --tag -s code a"),
    ]);
    assert_accepted(&[
        "--commands 'echo --tag' 'ls -l'",
        "-s code 1 -5 -0",
        "-s code a --other",
        "-s code ::: a --tag",
        "-s code -- a --tag",
    ]);
}

fn build_file_environment(stdin_file: StdinFile) -> FakeEnvironment {
    FakeEnvironment {
        stdin_file,
        ..FakeEnvironment::default()
    }
}

#[test]
fn partly_read_stdin_is_rejected_only_as_implicit_source() {
    let environment = build_file_environment(StdinFile::PartlyRead);
    for command_line in ["rm", "rm -f", "cp {} x", "-s code"] {
        let message = environment.get_error_message(command_line);
        assert!(message.contains("--args") && message.contains("-a -"));
    }
    for command_line in ["rm a", "-a - rm", "--args rm", "rm :::", "--pipe wc"] {
        environment.parse_config(command_line);
    }
}

#[test]
fn redirected_stdin_is_rejected_only_in_plain_form() {
    let environment = build_file_environment(StdinFile::Redirected);
    let message = environment.get_error_message("bash job.sh");
    assert!(message.contains("parun -a - bash job.sh"));
    for command_line in ["rm", "bash job.sh {}", "bash ::: job.sh"] {
        environment.parse_config(command_line);
    }
}

#[test]
fn stdin_file_shared_with_parent_gets_hint_only_for_single_input() {
    let environment = build_file_environment(StdinFile::SharedWithParent);
    for (command_line, expects_hint) in [
        ("bash job.sh", true),
        ("echo a b", false),
        ("bash ::: job.sh", false),
        ("rm", false),
    ] {
        let hint = environment.parse_config(command_line).unread_stdin_hint;
        assert_eq!(hint.is_some(), expects_hint, "{command_line}");
    }
}
