//! A sandbox with a virtual environment, whose package `library` records each of its imports.

use std::fs;
use std::sync::LazyLock;

use crate::common::{CommandRunner, Sandbox};

pub const PYTHON: &str = "venv/bin/python";

/// The interpreter's path, which bypasses a slow version manager, and its library directory name.
static INTERPRETER: LazyLock<(String, String)> = LazyLock::new(|| {
    let name = std::env::var("PARUN_TEST_PYTHON").unwrap_or("python3".into());
    let code = "import sys; print(sys.executable, 'python%d.%d' % sys.version_info[:2], end='')";
    let stdout = (Sandbox::new().build_command(name).args(["-c", code]))
        .run_to_completion()
        .assert_success();
    let (path, directory_name) = stdout.rsplit_once(' ').unwrap();
    (path.to_owned(), directory_name.to_owned())
});

/// Writes `script` to `job.py`. `packages` is a symlink to the directory of installed packages.
pub fn create_python_sandbox(library_code: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let (path, directory_name) = &*INTERPRETER;
    let packages = sandbox.get_path(format!("venv/lib/{directory_name}/site-packages"));
    fs::create_dir_all(&packages).unwrap();
    fs::create_dir(sandbox.get_path("venv/bin")).unwrap();
    std::os::unix::fs::symlink(path, sandbox.get_path(PYTHON)).unwrap();
    std::os::unix::fs::symlink(packages, sandbox.get_path("packages")).unwrap();
    let (home, _) = path.rsplit_once('/').unwrap();
    let settings = format!("home = {home}\ninclude-system-site-packages = true\n");
    sandbox.write_file("venv/pyvenv.cfg", settings);
    let log_path = sandbox.get_path("imports");
    let record_import = format!("with open({log_path:?}, 'a') as log: log.write('.')");
    let library_code = format!("{record_import}\n{library_code}\n");
    sandbox.write_file("packages/library.py", library_code);
    sandbox.write_file("job.py", format!("{script}\n"));
    sandbox
}

/// Returns the number of imports of `library` since the last call.
pub fn take_import_count(sandbox: &Sandbox) -> usize {
    let import_count = sandbox.read_file("imports").len();
    sandbox.write_file("imports", "");
    import_count
}

/// Runs the jobs `a` and `b` in one slot with and without `--preload`, and compares the results.
/// Returns the stdout, and the number of imports of `library` with `--preload`.
#[track_caller]
pub fn compare_with_normal_run(sandbox: &Sandbox, arguments: &str) -> (String, usize) {
    let [normal, preloaded] = ["", "--preload"].map(|option| {
        sandbox.write_file("imports", "");
        let output = sandbox.run_sh(&format!("parun -j1 {option} {arguments} ::: a b"));
        (output.status, output.stdout, output.stderr)
    });
    assert_eq!(preloaded, normal, "{arguments}");
    (preloaded.1, take_import_count(sandbox))
}
