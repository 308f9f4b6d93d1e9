//! Compares preloaded jobs with jobs that start their own interpreter.

use std::collections::HashSet;

use super::fixtures::{PYTHON, compare_with_normal_run, create_python_sandbox, take_import_count};

const PRINT_STATE: &str = "
import library, os, signal, sys, traceback
print(sys.argv, getattr(sys, 'orig_argv', 0), sys.path, sys.flags, sys.executable, os.getcwd())
print(list(globals()), __name__, __file__, __package__, type(__loader__), __spec__ is None)
print(dict(os.environ), os.listdir('/proc/self/fd'), os.getpgrp() == os.getpid())
print([signal.getsignal(number) for number in range(1, 32)], signal.pthread_sigmask(0, []))
for stream in sys.stdin, sys.stdout, sys.stderr:
    print(stream, stream.line_buffering, stream.write_through, stream.seekable(), stream.isatty())
print(repr(sys.stdin.read()), 'sitecustomize' in sys.modules, sys.meta_path[0].__class__)
traceback.print_stack()";

/// Asserts equal results, and that the server imported `library` once for both jobs.
#[track_caller]
fn assert_preload_preserves_output(library_code: &str, script: &str) -> String {
    let sandbox = create_python_sandbox(library_code, script);
    let (stdout, import_count) = compare_with_normal_run(&sandbox, &format!("{PYTHON} job.py"));
    assert_eq!(import_count, 1, "{script}");
    stdout
}

#[test]
fn interpreter_state_for_each_command_form_equals_normal_run() {
    let sandbox = create_python_sandbox("", PRINT_STATE);
    sandbox.assert_sh_stdout(
        r##"mkdir package; touch package/__init__.py
        cp job.py package/__main__.py; cp job.py packages/installed.py
        { echo "#!$PWD/venv/bin/python -u"; cat job.py; } >direct
        { echo '#!/usr/bin/env python'; cat job.py; } >indirect
        { printf '%s\n' '#!/bin/sh' "'''exec' $PWD/venv/bin/python"' "$0" "$@"' "' '''"
          cat job.py; } >trampoline
        cp direct unexecutable; chmod +x direct indirect trampoline"##,
        "",
    );
    for arguments in [
        "venv/bin/python job.py '' 'x y'",
        "--stdin {} PYTHONPATH=extra venv/bin/python -O -W error ./job.py",
        "--pty PYTHONPATH= LC_ALL= LANG=C venv/bin/python -m package",
        "--setup 'cd package; export A=1' ../venv/bin/python -m installed",
        "./direct",
        "PATH=$PWD/venv/bin ./indirect",
        "./trampoline",
        "./unexecutable",
    ] {
        let (stdout, import_count) = compare_with_normal_run(&sandbox, arguments);
        assert_eq!((stdout.is_empty(), import_count), (false, 1), "{arguments}");
    }
}

#[test]
fn exit_for_each_cause_equals_normal_run() {
    for statement in [
        "sys.exit(3)",
        "sys.exit('message')",
        "library.fail()",
        "os.kill(os.getpid(), 15)",
        "raise KeyboardInterrupt",
        "os._exit(4)",
    ] {
        let script = format!("import library, os, sys\nprint('buffered')\n{statement}");
        assert_preload_preserves_output("def fail(): raise ValueError(1)", &script);
    }
}

#[test]
fn threads_and_atexit_callbacks_at_exit_run_in_order() {
    let script = "import library, atexit, threading
atexit.register(print, 'job')
threading.Thread(target=lambda: (threading.main_thread().join(), print('thread'))).start()";
    let stdout =
        assert_preload_preserves_output("import atexit; atexit.register(print, 'library')", script);
    assert_eq!(stdout, "thread\njob\nlibrary\n".repeat(2));
}

#[test]
fn unclosed_file_at_exit_is_flushed() {
    for owner in ["file", "library.file"] {
        let script =
            format!("import library\n{owner} = open(1, 'w', closefd=False)\n{owner}.write('x')");
        assert_eq!(assert_preload_preserves_output("", &script), "xx");
    }
}

#[test]
fn destructor_of_library_object_runs_in_each_job() {
    let library_code =
        "class Resource:\n def __del__(self): print('deleted')\nresource = Resource()";
    assert_eq!(
        assert_preload_preserves_output(library_code, "import library"),
        "deleted\n".repeat(2)
    );
}

#[test]
fn import_output_is_repeated_in_each_job() {
    let library_code = "import warnings
print('flushed', flush=True); print('buffered')
warnings.warn('old', DeprecationWarning, stacklevel=2)";
    assert_preload_preserves_output(library_code, "import library\nprint('job')");
}

#[test]
fn references_to_argv_and_stdout_from_import_remain_valid() {
    let script = "import library\nprint(library.argv[1:], file=library.stdout)";
    assert_eq!(
        assert_preload_preserves_output("from sys import argv, stdout", script),
        "['a']\n['b']\n"
    );
}

#[test]
fn library_state_is_isolated_between_jobs() {
    let script = "import library\nlibrary.count += 1\nprint(library.count)";
    assert_eq!(
        assert_preload_preserves_output("count = 0", script),
        "1\n1\n"
    );
}

#[test]
fn multiprocessing_pool_for_fork_and_spawn_returns_results() {
    let script = "import library, multiprocessing, sys
def square(number): return number * number
if __name__ == '__main__':
    with multiprocessing.get_context({'a': 'fork', 'b': 'spawn'}[sys.argv[1]]).Pool(1) as pool:
        print(pool.map(square, [2, 3]))";
    let sandbox = create_python_sandbox("", script);
    let (stdout, _) = compare_with_normal_run(&sandbox, &format!("{PYTHON} job.py"));
    assert_eq!(stdout, "[4, 9]\n".repeat(2));
}

#[test]
fn own_module_runs_in_each_job_and_precedes_dependent_imports() {
    for (module_code, expected_import_count) in [
        ("import os\nLIMIT = 1\ndef run(): print(1)", 1),
        ("import library\nprint('own')", 1),
        ("import os\nos.environ['MODE'] = 'own'", 2),
    ] {
        let library_code = "import os; mode = os.environ.get('MODE')";
        let sandbox =
            create_python_sandbox(library_code, "import own, library\nprint(library.mode)");
        sandbox.write_file("own.py", module_code);
        let (_, import_count) = compare_with_normal_run(&sandbox, &format!("{PYTHON} job.py"));
        assert_eq!(import_count, expected_import_count, "{module_code}");
    }
}

#[test]
fn import_after_other_statement_is_not_preloaded() {
    let sandbox = create_python_sandbox("", "import os\nlimit = 1\nimport library");
    assert_eq!(
        compare_with_normal_run(&sandbox, &format!("{PYTHON} job.py")).1,
        2
    );
}

#[test]
fn installed_sitecustomize_precedes_imports() {
    let sandbox = create_python_sandbox("print('library')", "import library");
    sandbox.assert_sh_stdout("mkdir site; echo 'print(1)' >site/sitecustomize.py", "");
    let result = compare_with_normal_run(&sandbox, &format!("PYTHONPATH=site {PYTHON} job.py"));
    assert_eq!(result, ("1\nlibrary\n".repeat(2), 1));
}

#[test]
fn generators_seeded_by_import_keep_their_seed() {
    let library_code = "import random; random.seed(1); generator = random.Random(2)";
    let script = "import library, random\nprint(random.random(), library.generator.random())";
    assert_preload_preserves_output(library_code, script);
}

/// Asserts that two jobs of one server print four different words.
fn assert_random_values_differ(library_code: &str, expressions: &str) {
    let sandbox = create_python_sandbox(
        library_code,
        &format!("from library import *\nprint({expressions})"),
    );
    let command_line = format!("parun -j1 --preload {PYTHON} job.py ::: a b");
    let stdout = sandbox.run_sh(&command_line).assert_success();
    assert_eq!(
        stdout.split_whitespace().collect::<HashSet<_>>().len(),
        4,
        "{stdout}"
    );
    assert_eq!(take_import_count(&sandbox), 1);
}

#[test]
fn unseeded_random_generators_differ_between_jobs() {
    let library_code = "import random; generator = random.Random()";
    assert_random_values_differ(library_code, "random.random(), generator.random()");
}

#[test]
#[ignore = "requires NumPy"]
fn unseeded_numpy_generators_differ_between_jobs() {
    let library_code = "import numpy.random; generator = numpy.random.default_rng()";
    assert_random_values_differ(library_code, "numpy.random.rand(), generator.random()");
}
