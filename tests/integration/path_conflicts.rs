//! No output of parun overwrites an input, a file of the run, another output, or what a job wrote.

use std::collections::BTreeMap;

use crate::common::{CommandOutput, Sandbox};

/// Runs `command_line` in a sandbox in which each of `names` is a file that contains its name, and
/// asserts that these files are unchanged afterwards.
#[track_caller]
fn run_with_protected_files(names: &[&str], command_line: &str) -> CommandOutput {
    let sandbox = Sandbox::new();
    for name in names {
        sandbox.write_file(name, format!("{name}\n"));
    }
    let output = sandbox.run_sh(command_line);
    for name in names {
        let expected = format!("{name}\n");
        assert_eq!(sandbox.read_file(name), expected, "{command_line}");
    }
    output
}

#[test]
fn output_on_own_input_is_usage_error() {
    for command_line in [
        "parun --log '{.}.log' wc -c ::: in.log",
        "parun --log {} wc -c ::: in.log",
        "parun --save '{.}.log' wc -c ::: in.log",
        "ln -s in.log link; parun --log in.log wc -c ::: link",
        "ln -s in.log link; parun --save link wc -c ::: in.log",
        "echo '{\"f\":\"in.log\"}' >t; parun --jsonl -a t --log '{f.}.log' cat {f}",
    ] {
        run_with_protected_files(&["in.log"], command_line)
            .assert_exit_code(2)
            .assert_stderr_contains("would overwrite the job's input");
    }
}

#[test]
fn output_on_other_known_input_is_usage_error() {
    for option in ["--save", "--log"] {
        for inputs in ["::: a.md a.txt", "::: a.txt a.md", "<list", ":::: list"] {
            let command_line = format!("ls a.* >list; parun -j1 {option} '{{.}}.txt' cat {inputs}");
            run_with_protected_files(&["a.md", "a.txt"], &command_line)
                .assert_exit_code(2)
                .assert_stderr_contains("would overwrite")
                .assert_stdout_equals("");
        }
    }
}

#[test]
fn save_on_later_streamed_input_fails_both_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write_file("a.txt", "original\n");
    let parun = sandbox.spawn_sh(
        r#"sh -c "{ echo a.md; wait_for_file started; echo a.txt; } |
           parun --save '{.}.txt' -s ': >started; wait_for_file release; echo result'""#,
    );
    parun.wait_for_stderr("is also the --save file of job 1");
    sandbox.write_file("release", "");
    (parun.wait_for_exit())
        .assert_exit_code(1)
        .assert_stderr_contains("it is an input of a later job");
    assert_eq!(sandbox.read_file("a.txt"), "original\n");
}

#[test]
fn output_on_file_of_run_is_usage_error() {
    for (command_line, description) in [
        ("parun --events list -a list echo", "the input list"),
        ("parun --events ./list echo <list", "the input list"),
        ("ln list h; parun --events h -a list echo", "the input list"),
        ("parun --resume list -a list echo", "the input list"),
        ("echo a >l; parun --log l -a l echo", "the input list"),
        ("parun --events list cat ::: list", "an input"),
        ("parun --events j --resume j echo a", "the --resume journal"),
        ("parun --save {} --resume j echo j", "the --resume journal"),
        ("parun --log {} --events e echo e", "the --events file"),
        ("parun --save {} echo out >out", "parun's stdout"),
        ("parun --events out echo a >out", "parun's stdout"),
        ("parun --save '{}.sh' sh gen.sh ::: gen", "an argument"),
        (
            "chmod +x gen.sh; parun --log gen.sh ./gen.sh a",
            "the command",
        ),
    ] {
        run_with_protected_files(&["list", "gen.sh"], command_line)
            .assert_exit_code(2)
            .assert_stderr_contains(description);
    }
}

#[test]
fn similar_command_lines_without_conflict_succeed() {
    for command_line in [
        "parun --log /dev/null true ::: a b",
        "parun --events /dev/stdout true ::: a >out",
        "parun --events /dev/null true ::: a >/dev/null",
        "parun --save out.txt echo ::: a",
        "parun --save '{}.out' --log '{}.log' cat ::: a b",
        "parun --save {} cat ::: a b",
        "parun --save './{1}' cat {1} ::: a b ::: x",
        "parun --save '{1}-{2}' cat ::: a b ::: a b",
        "parun --save 'out/{#}' cat ::: a a",
        "parun --log '{}.log' -s 'echo own >$1.log' a",
        "parun --save '{}.out' -s 'cat $1; [ $1 != a ] || parun_add b' a",
    ] {
        run_with_protected_files(&["a", "b"], &format!("{command_line} && {command_line}"))
            .assert_success();
    }
}

#[test]
fn save_on_file_that_job_wrote_fails_job() {
    let sandbox = Sandbox::new();
    sandbox.write_file("a.png", "image\n");
    // The file is new in the first run, and exists in the others.
    for copy_command in ["cp", "cp -p", "cp -p"] {
        sandbox
            .run_sh(&format!(
                "parun --save 'o/{{/.}}.jpg' {copy_command} {{}} o/{{/.}}.jpg ::: a.png"
            ))
            .assert_exit_code(1)
            .assert_stderr_contains("the job wrote this file itself");
        assert_eq!(sandbox.read_file("o/a.jpg"), "image\n");
    }
}

#[test]
fn log_on_file_that_job_wrote_fails_job() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --log {}.log -s 'echo own >$1.log; echo output' a")
        .assert_exit_code(1)
        .assert_stderr_contains("the job also writes this file");
    assert_eq!(sandbox.read_file("a.log"), "own\n");
}

#[test]
fn collision_through_symlink_is_usage_error() {
    for (link, inputs) in [("real alias", "real/f alias/f"), ("f link", "f link")] {
        Sandbox::new()
            .run_sh(&format!(
                "mkdir real; ln -s {link}; parun --save {{}} echo {inputs}"
            ))
            .assert_exit_code(2)
            .assert_stderr_contains("already the file of job 1");
    }
}

#[test]
fn constant_path_with_several_known_inputs_is_one_usage_error() {
    let sandbox = Sandbox::new();
    let output = sandbox.run_sh("parun --save out.txt touch a b c");
    assert_eq!(output.assert_exit_code(2).stderr.lines().count(), 1);
    sandbox.assert_sh_stdout("ls -A", "");
}

#[test]
fn save_on_existing_file_keeps_its_mode() {
    Sandbox::new().assert_sh_stdout(
        "umask 022; touch a b; chmod 600 a; chmod 777 b
         parun --save {} echo a b; stat -c %a a b",
        "600\n777\n",
    );
}

#[test]
fn save_on_symlink_writes_its_target() {
    Sandbox::new().assert_sh_stdout(
        "mkdir d; touch d/old; ln -s old d/a; ln -s new d/b
         parun --save d/{} echo a b; readlink d/a d/b; cat d/old d/new",
        "old\nnew\na\nb\n",
    );
}

#[test]
fn log_on_hard_link_keeps_other_link() {
    run_with_protected_files(&["a"], "ln a a.log; parun --log {}.log wc a").assert_success();
}

#[test]
fn log_of_job_that_never_starts_is_untouched() {
    let command_line =
        "parun --setup false --log {}.log echo a; parun --setup false --log {}.log echo b; ls";
    run_with_protected_files(&["a.log"], command_line).assert_stdout_equals("a.log\n");
}

/// Generates inputs whose outputs can collide with each other and with inputs. A run either fails
/// without any change, or writes every result and changes nothing else.
#[test]
fn random_colliding_paths_never_lose_data() {
    const NAMES: [&str; 6] = ["d/a.md", "d/a.txt", "d/b.md", "e/a.md", "e/c.md", "e/c.txt"];
    let mut success_count = 0;
    for seed in 0..60 {
        let (mut random, sandbox) = (fastrand::Rng::with_seed(seed), Sandbox::new());
        for directory in ["d", "e", "out"] {
            std::fs::create_dir(sandbox.get_path(directory)).unwrap();
            let link_path = sandbox.get_path(format!("link-{directory}"));
            std::os::unix::fs::symlink(directory, link_path).unwrap();
        }
        let mut expected_files = BTreeMap::from(NAMES.map(|name| (name.to_owned(), name)));
        NAMES.iter().for_each(|name| sandbox.write_file(name, name));
        let inputs = Vec::from_iter((0..random.usize(1..4)).map(|_| random.choice(NAMES).unwrap()));
        let template = random
            .choice(["{.}.txt", "out/{/}", "link-d/{/.}.txt"])
            .unwrap();
        let outputs = Vec::from_iter(inputs.iter().map(|input| match template {
            "{.}.txt" => format!("{}.txt", &input[..3]),
            "out/{/}" => format!("out/{}", &input[2..]),
            _ => format!("d/{}.txt", &input[2..3]),
        }));
        let has_conflict = (outputs.iter().enumerate()).any(|(index, output)| {
            outputs[..index].contains(output) || inputs.contains(&&**output)
        });
        let arguments = Vec::from_iter(inputs.iter().map(|input| {
            random
                .choice(["", "./", "link-", "out/../"])
                .unwrap()
                .to_owned()
                + input
        }));
        let option = random.choice(["--save", "--log"]).unwrap();
        let command_line = format!("parun {option} '{template}' cat {}", arguments.join(" "));

        let exit_code = sandbox.run_sh(&command_line).status.code();
        let expected_code = if has_conflict { 2 } else { 0 };
        assert_eq!(
            exit_code,
            Some(expected_code),
            "seed {seed}: {command_line}"
        );
        if !has_conflict {
            expected_files.extend(outputs.into_iter().zip(inputs));
            success_count += 1;
        }
        for (name, content) in expected_files {
            assert_eq!(
                sandbox.read_file(&name),
                content,
                "seed {seed}: {command_line}"
            );
        }
    }
    assert!((10..50).contains(&success_count), "{success_count}");
}
