//! The stored replies of a worker that writes an unexpected line.

use crate::remote::mock_ssh::{PARUN_SSH, create_remote_sandbox};

/// Unless `fixed` exists, each reply from the input 2 on is the one for the previous input.
const WORKER: &str = r#"while read line; do
    if [ -e fixed ] || [ $line = 1 ]; then echo $line; else echo ${previous-extra}; previous=$line; fi
done
[ -e fixed ] || echo $previous"#;

#[test]
fn shifted_replies_are_not_replayed() {
    for parun in ["parun", &format!("{PARUN_SSH} host")] {
        let sandbox = create_remote_sandbox();
        sandbox.write_script("worker", WORKER);
        let command_line = format!("seq 4 | {parun} -k -j1 --worker --resume journal ./worker");
        sandbox.run_sh(&command_line).assert_exit_code(2);
        sandbox.write_file("fixed", "");
        sandbox.assert_sh_stdout(&command_line, "1\n2\n3\n4\n");
        sandbox.assert_sh_stdout(&format!("rm fixed; {command_line}"), "1\n2\n3\n4\n");
    }
}

#[test]
fn shifted_replies_are_not_saved() {
    let early_exit_code = "read a; echo extra; read b; printf '%s\\n' $a $b";
    for code in [WORKER, early_exit_code] {
        for parun in ["parun", &format!("{PARUN_SSH} host")] {
            let sandbox = create_remote_sandbox();
            sandbox.write_script("worker", code);
            sandbox
                .run_sh(&format!(
                    "seq 2 | {parun} -j1 --worker --save out/{{}} ./worker"
                ))
                .assert_exit_code(2);
            sandbox.assert_sh_stdout("ls out", "");
        }
    }
}

#[test]
fn input_edited_in_place_is_not_removed() {
    let sandbox = create_remote_sandbox();
    sandbox
        .run_sh("touch f; echo f | parun --worker --save {} -s 'cat; echo extra'")
        .assert_exit_code(2);
    assert!(sandbox.has_file("f"));
}
