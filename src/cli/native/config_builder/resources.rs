//! Builds the `ResourceTemplates` of `--cpus` and `--mem`.

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;

use crate::cli::native::options::Options;
use crate::config::{ResourceTemplates, Template, TemplatePart};
use crate::template::TemplateParser;
use crate::util::escape::escape_for_terminal;
use crate::util::quantity::{parse_cpu_count, parse_size};

pub fn build_resource_templates(
    options: &Options,
    parser: &mut TemplateParser,
) -> Result<ResourceTemplates> {
    let (cpus, memory) = (&options.scheduling.cpus, &options.scheduling.mem);
    let cpus = (cpus.as_ref())
        .map(|text| parse_resource_template("--cpus", text, parser, parse_cpu_count));
    let cpus = cpus.transpose()?;
    let memory =
        (memory.as_ref()).map(|text| parse_resource_template("--mem", text, parser, parse_size));
    let memory = memory.transpose()?;
    ensure!(
        !options.command.worker || cpus.iter().all(|cpus| cpus.as_literal().is_some()),
        "--worker requires a constant --cpus, because a worker's thread limit is set when it starts"
    );
    ensure!(
        !options.input.pipe || !cpus.iter().chain(&memory).any(Template::uses_input),
        "with --pipe the input is on the job's stdin, so --cpus and --mem cannot depend on it"
    );
    Ok(ResourceTemplates { cpus, memory })
}

/// Validates a constant with `parse_value`. A template is validated for each job.
fn parse_resource_template<T>(
    option_name: &str,
    text: &str,
    parser: &mut TemplateParser,
    parse_value: fn(&str) -> Result<T, &'static str>,
) -> Result<Template> {
    let template = parser.parse_text(text.as_bytes())?;
    ensure!(
        !template.0.contains(&TemplatePart::Slot),
        "{option_name} cannot contain {{%}}, because it is expanded before the job has a slot"
    );
    if let Some(constant) = template.as_literal() {
        parse_value(&constant.to_str_lossy()).map_err(|cause| {
            let hint = match text.contains('{') {
                true => "; a column by name requires --csv, --jsonl or --match",
                false => "",
            };
            anyhow!(
                "{option_name} is '{}': {cause}{hint}",
                escape_for_terminal(text)
            )
        })?;
    }
    Ok(template)
}
