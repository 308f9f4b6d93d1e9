//! Renders `-h` and `--help` from the option definitions.

use clap::{Command, CommandFactory};

use super::options::Options;

pub const USAGE: &str = "\
parun [OPTIONS] COMMAND INPUT...
parun [OPTIONS] COMMAND [ARG...] ::: INPUT...
... | parun [OPTIONS] COMMAND [ARG...]";

/// The sections after the options. Headings are not indented, prose is indented by two spaces, and
/// preformatted text by four.
pub const MANUAL: &str = include_str!("../text/manual.txt");

/// The options that `-h` lists. Its output must fit an 80x24 terminal.
const SHORT_HELP_OPTION_IDS: &str =
    "jobs null max_args code keep_order dry_run timeout resume ssh help";

const SHORT_HELP_TEMPLATE: &str = "{about}\n{usage-heading} {usage}\n\n{options}{after-help}";

fn build_help_command() -> Command {
    Options::command()
        .override_usage(USAGE.replace('\n', "\n       "))
        .term_width(80)
}

pub fn render_short_help() -> String {
    let mut definition = build_help_command()
        .help_template(SHORT_HELP_TEMPLATE)
        .after_help(include_str!("../text/summary.txt"))
        .mut_args(|option| {
            let is_listed = SHORT_HELP_OPTION_IDS
                .split(' ')
                .any(|id| option.get_id() == id);
            option.help_heading(None).short_alias(None).hide(!is_listed)
        });
    definition.render_help().to_string()
}

pub fn render_long_help() -> String {
    let help = build_help_command()
        .after_long_help(MANUAL)
        .render_long_help()
        .to_string();
    help.lines()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
