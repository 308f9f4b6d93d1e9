//! Generates the shell completion scripts from the option definitions.

use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::options::Options;
use super::spellings::{format_value_options, list_spellings, takes_separate_value};

pub fn generate_completion_script(shell: Shell) -> String {
    let options: Vec<Arg> = Options::command()
        .get_arguments()
        .filter(|option| !option.is_hide_set())
        .map(adapt_for_completion)
        .collect();
    match shell {
        Shell::Zsh => generate_zsh_script(options),
        Shell::Fish => generate_fish_script(options),
        _ => generate_bash_script(&options),
    }
}

fn generate_zsh_script(options: Vec<Arg>) -> String {
    // clap cannot name a custom completion function, so the otherwise unused `_users` is generated
    // and then replaced.
    let command = Arg::new("command").value_hint(ValueHint::Username);
    let inputs = Arg::new("input")
        .num_args(0..)
        .value_hint(ValueHint::AnyPath);
    let custom_function = concat!("\n\n", include_str!("../text/completion.zsh"), "\n");
    generate_clap_script(Shell::Zsh, options.into_iter().chain([command, inputs]))
        .replace(":_users", ":_parun_command")
        .replacen("\n\n", custom_function, 1)
}

fn generate_fish_script(options: Vec<Arg>) -> String {
    let template = include_str!("../text/completion.fish");
    generate_clap_script(Shell::Fish, options)
        + &template.replace("@VALUE_OPTIONS@", &format_value_options())
}

/// Does not use clap's script, which completes only options in the position of the command.
fn generate_bash_script(options: &[Arg]) -> String {
    let spellings: Vec<String> = options.iter().flat_map(list_spellings).collect();
    let value_cases: String = options.iter().filter_map(format_bash_case).collect();
    include_str!("../text/completion.bash")
        .replace("@OPTIONS@", &spellings.join(" "))
        .replace("@VALUE_OPTIONS@", &format_value_options())
        .replace("        # @VALUE_CASES@\n", &value_cases)
}

/// Disables file name completion for a value that is not a path, and converts an option whose value
/// requires `=` to a flag, so the next argument is not completed as its value.
fn adapt_for_completion(option: &Arg) -> Arg {
    let option = option.clone();
    if option.is_require_equals_set() {
        option
            .action(ArgAction::SetTrue)
            .num_args(0)
            .require_equals(false)
            .value_name(None)
            .default_missing_value(None)
            .value_parser(clap::value_parser!(bool))
    } else if takes_separate_value(&option) && option.get_value_hint() == ValueHint::Unknown {
        option.value_hint(ValueHint::Other)
    } else {
        option
    }
}

fn generate_clap_script(shell: Shell, arguments: impl IntoIterator<Item = Arg>) -> String {
    let mut definition = Command::new("parun")
        .disable_help_flag(true)
        .args(arguments);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition, "parun", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Returns the `case` branch that completes the value of `option`, or `None` for free-form text.
fn format_bash_case(option: &Arg) -> Option<String> {
    let possible_values = option.get_possible_values();
    let value_names: Vec<&str> = possible_values
        .iter()
        .map(|value| value.get_name())
        .collect();
    let compgen_args = match option.get_value_hint() {
        ValueHint::AnyPath => "-f".to_owned(),
        ValueHint::DirPath => "-d".to_owned(),
        ValueHint::CommandName => "-c".to_owned(),
        ValueHint::Hostname => "-A hostname".to_owned(),
        _ if value_names.is_empty() || !takes_separate_value(option) => return None,
        _ => format!("-W '{}'", value_names.join(" ")),
    };
    let spellings: Vec<String> = list_spellings(option).collect();
    Some(format!(
        "        {}) _parun_add_matches {compgen_args} ;;\n",
        spellings.join(" | ")
    ))
}
