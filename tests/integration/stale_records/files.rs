//! Input and output files that change between runs.

use super::fixtures::{LOG_INPUTS, take_executed_inputs};
use crate::common::{Sandbox, read_seed_range, sort_lines};
use crate::remote::mock_ssh::{PARUN_SSH, create_remote_sandbox};

#[test]
fn changed_input_file_is_processed_again() {
    for arguments in [
        "cat f.txt",
        "cat {}.txt ::: f",
        "-n2 cat f.txt",
        "--save out/{} cat f.txt && cat out/f.txt",
        "--workdir .. cat ::: \"${PWD##*/}/f.txt\"",
        "--csv -a table cat {name}",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write_file("table", "name,size\nf.txt,1\n");
        let command_line = format!("parun --resume journal {arguments}");
        sandbox.assert_sh_stdout(
            &format!("for text in old new end; do echo $text >f.txt; {command_line}; done"),
            "old\nnew\nend\n",
        );
    }
}

#[test]
fn deleted_input_file_keeps_its_result() {
    Sandbox::new().assert_sh_stdout(
        "echo old >f; parun --resume j cat ::: f; rm f; parun --resume j cat ::: f",
        "old\nold\n",
    );
}

#[test]
fn job_that_edited_its_input_is_skipped_after_later_edit() {
    for arguments in [
        "sed -i s/^/+/ ::: f",
        "-n2 -s 'sed -i s/^/+/ $1' ::: f g",
        "--save {} sed s/^/+/ ::: f",
        "-s 'cp -p $1 copy; echo +ld >$1; touch -r copy $1' ::: f",
    ] {
        let command_line = format!("parun --resume journal {arguments}");
        Sandbox::new().assert_sh_stdout(
            &format!(
                "echo old | tee f >g; {command_line}; cut -c1 f; \
                 echo x | tee f >g; {command_line}; cat f"
            ),
            "+\nx\n",
        );
    }
}

#[test]
fn overwritten_output_argument_does_not_hide_changed_input() {
    Sandbox::new().assert_sh_stdout(
        "for text in a b c; do echo $text >f; parun --resume j cp {} {}.out ::: f; cat f.out; done",
        "a\nb\nc\n",
    );
}

#[test]
fn dry_run_prints_job_with_changed_input_file() {
    Sandbox::new().assert_sh_stdout(
        "touch f g; parun --resume j cat f g; echo >g; parun --dry-run --resume j cat f g",
        "cat g\n",
    );
}

#[test]
fn deleted_or_truncated_fetched_file_is_regenerated() {
    for batch_option in ["", "-n1"] {
        let sandbox = create_remote_sandbox();
        let command_line = format!(
            "{PARUN_SSH} host {batch_option} -t --resume journal --fetch {{}}.out \
             -s 'echo $1 >$1.out' ::: a b c 2>&1 | wc -l"
        );
        sandbox.assert_sh_stdout(
            &format!("{command_line}; rm a.out; : >b.out; {command_line}; cat ?.out"),
            "3\n2\na\nb\nc\n",
        );
    }
}

#[test]
fn random_file_and_list_changes_give_current_output() {
    for seed in read_seed_range(0..3) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let sandbox = Sandbox::with_script("job", &format!("{LOG_INPUTS}; cat \"$@\""));
        let batch_size = rng.usize(1..=3);
        let batch_option = (batch_size > 1).then(|| format!("-n{batch_size}"));
        let mut names = Vec::new();
        for round in 0..5 {
            let mut changed_names =
                Vec::from_iter(names.iter().filter(|_| rng.u8(..4) == 0).cloned());
            let new_names =
                Vec::from_iter((0..rng.usize(1..4)).map(|index| format!("f{round}{index}")));
            names.extend(new_names.clone());
            changed_names.extend(new_names);
            changed_names.sort_unstable();
            for name in &changed_names {
                sandbox.write_file(name, format!("{name} {round}\n"));
            }
            rng.shuffle(&mut names);
            let (option, list) = (batch_option.as_deref().unwrap_or(""), names.join(" "));
            let stdout = sandbox
                .run_sh(&format!("parun {option} --resume journal ./job ::: {list}"))
                .assert_success();
            let expected: String = names.iter().map(|name| sandbox.read_file(name)).collect();
            assert_eq!(sort_lines(&stdout), sort_lines(&expected), "seed {seed}");
            let executed_names = take_executed_inputs(&sandbox);
            match batch_size {
                1 => assert_eq!(executed_names, changed_names, "seed {seed}"),
                _ => assert!(
                    executed_names.len() <= changed_names.len() * batch_size,
                    "seed {seed}"
                ),
            }
        }
    }
}

#[test]
fn output_column_created_by_job_does_not_hide_changed_input() {
    Sandbox::new().assert_sh_stdout(
        "for text in a b c; do echo $text >f; parun --resume j cp {1} {2} ::: f ::: g; cat g; done",
        "a\nb\nc\n",
    );
}

#[test]
fn changed_input_of_job_that_edited_another_file_causes_warning() {
    let sandbox = Sandbox::new();
    let command_line = "parun --resume j -s 'cat $1 >>$2' ::: f ::: g";
    sandbox.assert_sh_stdout(
        &format!("echo a | tee f >g; {command_line}; {command_line} 2>&1"),
        "",
    );
    sandbox
        .run_sh(&format!("echo new >f; {command_line}"))
        .assert_exit_code(0)
        .assert_stderr_contains("skipped jobs whose input file has changed (1)");
    sandbox.assert_sh_stdout("cat g", "a\na\n");
}

#[test]
fn changed_attributes_do_not_count_as_edit() {
    for code in ["chmod 700 $1", "ln -f $1 link"] {
        let command_line = format!("parun --resume j -s '{code}; cat $1' f");
        Sandbox::new().assert_sh_stdout(
            &format!("for text in old new; do echo $text >f; {command_line}; done"),
            "old\nnew\n",
        );
    }
}

#[test]
fn log_column_does_not_change_job_key() {
    Sandbox::new().assert_sh_stdout(
        r"printf 'id,name\n1,x\n' >table
          for option in '' '--log {name}' '--log {id}.log'; do
              parun --resume j $option --csv -a table -s 'echo {id} >>executed'
          done; cat executed",
        "1\n",
    );
}
