//! `--target` on remote hosts, with a shared directory and without one.

use super::mock_ssh::{PARUN_SSH, create_remote_sandbox};

#[test]
fn target_in_shared_directory_is_published() {
    for path in ["{target}", "out/{}"] {
        let run_jobs =
            format!("{PARUN_SSH} a --target out/{{}} -s 'echo ran; echo $HOST >{path}' x");
        create_remote_sandbox().assert_sh_stdout(
            &format!("{run_jobs}; {run_jobs}; ls -A out; cat out/x"),
            "ran\nx\na\n",
        );
    }
}

#[test]
fn target_in_scratch_directory_is_fetched() {
    for option in [
        "--send {}",
        "--send {} --fetch {target}",
        "--send {} --fetch out/{}",
    ] {
        for path in ["{target}", "out/{}"] {
            let code = format!("[ ! -e client ] && cp {{}} {path}");
            create_remote_sandbox().assert_sh_stdout(
                &format!(
                    "seq 100000 >x; {PARUN_SSH} a {option} --target out/{{}} -s '{code}' x
                     cmp x out/x; ls -A out; ls -A tmp"
                ),
                "x\n",
            );
        }
    }
}

#[test]
fn directory_target_and_files_beside_it_are_fetched() {
    let code = "out={target}; cd /; mkdir -p $out/empty; echo $1 >$out/f; ln -s f $out/link; touch $out.idx";
    create_remote_sandbox().assert_sh_stdout(
        &format!(
            "{PARUN_SSH} a --fetch {{target}} --target out/{{}} -s '{code}' x
             find out | sort; readlink out/x/link; cat out/x/f"
        ),
        "out\nout/x\nout/x.idx\nout/x/empty\nout/x/f\nout/x/link\nf\nx\n",
    );
}

#[test]
fn missing_remote_target_keeps_earlier_one() {
    let sandbox = create_remote_sandbox();
    sandbox
        .run_sh(&format!(
            "echo old >out; {PARUN_SSH} a --force --fetch out --target out true x"
        ))
        .assert_exit_code(1)
        .assert_stderr_contains("did not create its target out");
    assert_eq!(sandbox.read_file("out"), "old\n");
}

#[test]
fn directory_that_is_not_shared_is_named_as_cause() {
    create_remote_sandbox()
        .run_sh(&format!(
            "{PARUN_SSH} a --workdir $PWD/tmp --target out/{{}} -s 'touch {{target}}' x"
        ))
        .assert_exit_code(1)
        .assert_stderr_contains("--fetch {target}");
}
