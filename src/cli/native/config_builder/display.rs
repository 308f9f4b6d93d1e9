//! Builds the `DisplayConfig`.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};

use crate::cli::native::options::{AutoSwitch, Options, OutputModeValue};
use crate::config::{DisplayConfig, Field, MessageLevel, OutputMode, Template, TemplatePart};
use crate::template::TemplateParser;

pub fn parse_label(options: &Options, parser: &mut TemplateParser) -> Result<Option<Template>> {
    let Some(text) = &options.output.label else {
        return Ok(None);
    };
    let template = parser.parse_text(text.as_bytes())?;
    let requires_attempt = |part: &TemplatePart| {
        matches!(
            part,
            TemplatePart::Slot | TemplatePart::Value(Field::Target(_), _)
        )
    };
    ensure!(
        !template.0.iter().any(requires_attempt),
        "--label cannot contain {{%}} or {{target}}, because it is expanded before the job starts; \
         use {{#}} or the input"
    );
    Ok(Some(template))
}

pub fn build_display_config(options: &Options, label: Option<Template>) -> DisplayConfig {
    let mode = options.output.output.map(OutputMode::from);
    // `--then` and raw output require unmodified stdout. A block has the label in its header.
    let is_tag_implied = (options.remote.each_host || label.is_some())
        && options.command.then.is_none()
        && !mode.is_some_and(|mode| mode == OutputMode::Raw || mode.has_blocks());
    let options = &options.output;
    DisplayConfig {
        mode,
        tag: (options.tag || options.no_tag || is_tag_implied).then_some(!options.no_tag),
        label,
        keep_order: options.keep_order,
        progress: options.progress.and_then(get_forced_value),
        color: options.color.and_then(get_forced_value),
        message_level: match options.quiet {
            true => MessageLevel::Quiet,
            false => MessageLevel::Normal,
        },
        trace: options.verbose,
        stats: options.stats,
        ..DisplayConfig::default()
    }
}

fn get_forced_value(switch: AutoSwitch) -> Option<bool> {
    match switch {
        AutoSwitch::Auto => None,
        AutoSwitch::Always => Some(true),
        AutoSwitch::Never => Some(false),
    }
}

impl From<OutputModeValue> for OutputMode {
    fn from(value: OutputModeValue) -> OutputMode {
        match value {
            OutputModeValue::Lines => OutputMode::Lines,
            OutputModeValue::Grouped => OutputMode::Grouped,
            OutputModeValue::Raw => OutputMode::Raw,
            OutputModeValue::Blocks => OutputMode::Blocks,
            OutputModeValue::Failed => OutputMode::Failed,
            OutputModeValue::Status => OutputMode::Status,
        }
    }
}
