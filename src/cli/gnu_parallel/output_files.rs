//! Translates `--joblog`, `--resume` and `--results`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use super::command::{create_unquoted_template, is_replacement_string};
use super::options::Options;
use super::replacement_strings::ReplacementParser;
use super::values::parse_number;
use crate::config::{
    Fragment, InputShape, JobLogConfig, OutputFiles, Replacement, ResultPaths, Substitution,
    ValueEdit, ValueSelector,
};
use crate::job::JobNumber;
use crate::util::escape::{escape_for_terminal, format_io_error};

pub fn build_output_files(
    options: &Options,
    shape: &InputShape,
    parser: &ReplacementParser,
) -> Result<OutputFiles> {
    let resumes = options.resumes || options.resumes_failed;
    let job_log = options.job_log.map(|path| JobLogConfig {
        path: OsStr::from_bytes(path.strip_prefix(b"+").unwrap_or(path)).into(),
        has_extra_columns: false,
        has_only_results: true,
        appends: resumes || path.starts_with(b"+"),
    });
    ensure!(
        options.results.is_none() || !(options.is_line_buffered || options.prints_commands),
        "--results is not supported with --line-buffer or -v"
    );
    let completed_jobs = match &job_log {
        Some(job_log) if resumes => read_completed_jobs(&job_log.path, options.resumes_failed)?,
        None if resumes => bail!("--resume and --resume-failed require --joblog"),
        _ => BTreeSet::new(),
    };
    let results = options
        .results
        .map(|name| build_result_paths(name, shape, parser));
    Ok(OutputFiles {
        job_log,
        completed_jobs,
        results: results.transpose()?,
        ..OutputFiles::default()
    })
}

fn read_completed_jobs(path: &Path, requires_success: bool) -> Result<BTreeSet<JobNumber>> {
    let name = escape_for_terminal(path.as_os_str().as_bytes());
    let contents = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        result => {
            result.map_err(|error| anyhow!("cannot read {name}: {}", format_io_error(&error)))?
        }
    };
    let parse_row = |row: &[u8]| match row.splitn_str(9, "\t").collect::<Vec<_>>()[..] {
        [number, .., exit_code, signal, _]
            if !requires_success || [exit_code, signal] == [b"0"; 2] =>
        {
            parse_number(number).map(JobNumber)
        }
        _ => None,
    };
    Ok(contents.lines().filter_map(parse_row).collect())
}

fn build_result_paths(
    name: &[u8],
    shape: &InputShape,
    parser: &ReplacementParser,
) -> Result<ResultPaths> {
    ensure!(
        ![".csv", ".tsv", ".json"]
            .iter()
            .any(|suffix| name.to_ascii_lowercase().ends_with_str(suffix)),
        "--results with a CSV, TSV or JSON file is not supported; parun's own command line has --events"
    );
    let mut fragments = parser.parse_text(name)?;
    ensure!(
        !fragments.contains(&Fragment::Slot),
        "{{%}} is not supported in --results; use {{#}}"
    );
    let suffixes = if !fragments.iter().any(is_replacement_string) {
        fragments.extend(build_value_directories(shape, parser.get_column_names())?);
        ["/stdout", "/stderr", "/seq"]
    } else if name.ends_with(b"/") {
        ["stdout", "stderr", "seq"]
    } else {
        ["", ".err", ".seq"]
    };
    let [stdout, stderr, job_number] = suffixes.map(|suffix| {
        create_unquoted_template([&fragments[..], &[Fragment::Literal(suffix.into())]].concat())
    });
    Ok(ResultPaths {
        stdout,
        stderr,
        job_number,
    })
}

/// Returns `/NAME/VALUE` for each column, sorted by name. A column without a name has its position.
fn build_value_directories(shape: &InputShape, column_names: &[Vec<u8>]) -> Result<Vec<Fragment>> {
    let names: Vec<Vec<u8>> = match shape {
        InputShape::Rows { groups, pipeline }
            if pipeline.max_batch_rows.is_none() && !pipeline.discards_values =>
        {
            ensure!(
                pipeline.column_separator.is_none() || !column_names.is_empty(),
                "--results DIR with --colsep requires --header; or specify --results DIR/{{1}}/"
            );
            match column_names {
                [] => (1..=groups.iter().flatten().count())
                    .map(|n| n.to_string().into())
                    .collect(),
                _ => column_names.to_vec(),
            }
        }
        _ => bail!(
            "--results DIR is not supported with batches or blocks; specify --results DIR/{{#}}/"
        ),
    };
    let create_escape = |pattern: &str, replacement: &[u8]| {
        anyhow::Ok(Substitution {
            pattern: pattern.to_owned().try_into()?,
            replacement: Replacement::Literal(replacement.to_vec()),
            is_global: true,
        })
    };
    let edit = ValueEdit::Substitutions(vec![
        create_escape(r"\\", br"\\")?,
        create_escape("/", br"\_")?,
    ]);
    let mut columns: Vec<_> = names.iter().enumerate().collect();
    columns.sort_by_key(|&(_, name)| (parse_number::<u64>(name), name));
    let build_directories = |(index, name): (usize, &Vec<u8>)| {
        [
            Fragment::Literal([b"/", &name[..], b"/"].concat()),
            Fragment::Value(ValueSelector::FromStart(index), edit.clone()),
        ]
    };
    Ok(columns.into_iter().flat_map(build_directories).collect())
}
