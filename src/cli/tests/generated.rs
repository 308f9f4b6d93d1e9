//! Renders the man page, and checks the generated files. `PARUN_UPDATE=1` rewrites them.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::native::completions::generate_completion_script;
use crate::cli::native::help::{MANUAL, USAGE, render_long_help, render_short_help};
use crate::cli::native::options::Options;

/// The date in the footer of the man page. A constant keeps the generated file reproducible.
const MAN_PAGE_DATE: &str = "2027-01-07";

fn render_man_page() -> std::io::Result<String> {
    let generator = clap_mangen::Man::new(Options::command())
        .title("PARUN")
        .date(MAN_PAGE_DATE)
        .manual("User Commands");
    let (mut header, mut options) = (Vec::new(), Vec::new());
    generator.render_title(&mut header)?;
    generator.render_name_section(&mut header)?;
    generator.render_options_section(&mut options)?;
    let (before_options, after_options) = MANUAL.split_at(MANUAL.find("Output:").unwrap());
    let synopsis = format!("Synopsis:\n    {}\n", USAGE.replace('\n', "\n    "));
    Ok([
        String::from_utf8(header).unwrap(),
        convert_to_roff(&synopsis),
        convert_to_roff(before_options),
        // mandoc warns about a line break next to vertical space.
        String::from_utf8(options)
            .unwrap()
            .replace(".br\n\n.br\n", ".sp\n"),
        convert_to_roff(after_options),
    ]
    .concat())
}

/// Converts `sections`, which have the format of `MANUAL`.
fn convert_to_roff(sections: &str) -> String {
    let mut roff = String::new();
    // mandoc warns about a paragraph macro directly after a heading.
    let mut paragraph_macro = "";
    for block in sections.replace(":\n  ", ":\n\n  ").split("\n\n") {
        let escaped_block = block
            .replace('\\', r"\e")
            .replace('-', r"\-")
            .replace('\'', r"\(aq");
        let format_lines = |indent_width: usize| -> String {
            escaped_block
                .lines()
                .map(|line| format!("\\&{}\n", &line[indent_width..]))
                .collect()
        };
        let indent_width = block.len() - block.trim_start().len();
        roff += &match indent_width {
            _ if block.is_empty() => continue,
            0 => format!(".SH \"{}\"\n", block.trim_end_matches(':').to_uppercase()),
            2 => format!("{paragraph_macro}{}", format_lines(2)),
            _ => format!("{paragraph_macro}.EX\n{}.EE\n", format_lines(4)),
        };
        paragraph_macro = if indent_width == 0 { "" } else { ".PP\n" };
    }
    roff
}

#[test]
fn generated_files_match_option_definitions() {
    for (relative_path, expected) in [
        ("man/parun.1", render_man_page().unwrap()),
        (
            "completions/parun.bash",
            generate_completion_script(Shell::Bash),
        ),
        ("completions/_parun", generate_completion_script(Shell::Zsh)),
        (
            "completions/parun.fish",
            generate_completion_script(Shell::Fish),
        ),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path);
        if std::env::var_os("PARUN_UPDATE").is_some() {
            std::fs::write(&path, &expected).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).is_ok_and(|actual| actual == expected);
        assert!(
            is_current,
            "{relative_path} is stale; run PARUN_UPDATE=1 cargo test"
        );
    }
}

#[test]
fn short_help_and_prompt_fit_24_rows() {
    let help = render_short_help();
    assert!((20..24).contains(&help.lines().count()), "{help}");
}

#[test]
fn help_lines_fit_80_columns() {
    let xargs_help = include_str!("../text/xargs.txt").to_owned();
    for help in [render_short_help(), render_long_help(), xargs_help] {
        for line in help.lines() {
            assert!(line.len() <= 80, "{line}");
        }
    }
}

#[test]
fn option_definitions_pass_clap_assertions() {
    Options::command().debug_assert();
}
