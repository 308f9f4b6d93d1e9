//! Runs a test once in each of several shells.

use std::process::Command;

use super::sandbox::Sandbox;

pub fn build_parun_with_shell<const N: usize>(
    sandbox: &Sandbox,
    shell: &str,
    args: [&str; N],
) -> Command {
    let mut command = sandbox.build_parun_command(["--shell", shell]);
    command.args(args);
    command
}

/// Defines `FUNCTION::SHELL` for each listed function and shell. The zsh and fish tests are
/// ignored by default.
macro_rules! test_in_shells {
    (@test $function:ident, sh) => {
        #[test]
        fn sh() {
            super::$function("sh");
        }
    };
    (@test $function:ident, bash) => {
        #[test]
        fn bash() {
            super::$function("bash");
        }
    };
    (@test $function:ident, $shell:ident) => {
        #[test]
        #[ignore = "requires the shell in the test name"]
        fn $shell() {
            super::$function(stringify!($shell));
        }
    };
    (@module $function:ident, [$($shell:ident),*]) => {
        mod $function {
            $(crate::common::shells::test_in_shells!(@test $function, $shell);)*
        }
    };
    ($shells:tt: $($function:ident,)*) => {
        $(crate::common::shells::test_in_shells!(@module $function, $shells);)*
    };
}

pub(crate) use test_in_shells;
