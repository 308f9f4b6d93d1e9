//! `--preload` together with other options of parun and of Python.

use super::fixtures::{PYTHON, create_python_sandbox, take_import_count};

const PRINT_INPUT: &str = "import library, sys\nprint(sys.argv[1])";

#[test]
fn resume_runs_only_remaining_jobs() {
    let sandbox =
        create_python_sandbox("", &format!("{PRINT_INPUT}\nopen('runs', 'a').write('.')"));
    let run_jobs = format!("parun -j1 --preload --resume journal {PYTHON} job.py :::");
    sandbox.assert_sh_stdout(
        &format!("{run_jobs} a b; {run_jobs} a b c"),
        "a\nb\na\nb\nc\n",
    );
    assert_eq!(sandbox.read_file("runs"), "...");
    assert_eq!(take_import_count(&sandbox), 2);
}

#[test]
fn target_is_written_by_forked_job() {
    let sandbox = create_python_sandbox(
        "",
        "import library, sys\nopen(sys.argv[2], 'w').write(sys.argv[1])",
    );
    let run_jobs =
        format!("parun -j1 --preload --target out/{{}} {PYTHON} job.py {{}} {{target}} ::: a b");
    sandbox.assert_sh_stdout(&format!("{run_jobs}; {run_jobs}; cat out/*"), "ab");
    assert_eq!(take_import_count(&sandbox), 1);
}

#[test]
fn shebang_that_ignores_environment_is_preloaded() {
    let sandbox = create_python_sandbox("", PRINT_INPUT);
    let code = format!(
        r##"{{ echo "#!$PWD/{PYTHON} -E"; cat job.py; }} >tool; chmod +x tool
        env -i "$(command -v parun)" -j1 --preload ./tool ::: a b"##
    );
    sandbox.assert_sh_stdout(&code, "a\nb\n");
    assert_eq!(take_import_count(&sandbox), 1);
}
