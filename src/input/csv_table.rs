//! `--csv`: resolves the command's column names against the header, and validates each row.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use super::csv_preamble::{
    find_data_field, is_comment_row, is_title_above_header, may_be_header_below_title,
};
use super::csv_rows::{CsvRowReader, count_non_blank_fields};
use super::reader::{CsvLayout, InputReader};
use super::stream::InputStream;
use super::unknown_column::{
    create_unknown_column_error, format_literal_number_hint, reject_target_name,
};
use crate::config::StreamSource;
use crate::job::Input;
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;

const TITLE_ROW_HINT: &str = "the header must be the first row, so remove any title above it";

/// `has_header` is `Inputs::has_csv_header`. `list_count` is the number of lists that are crossed
/// with the table.
pub fn open_reader(
    source: StreamSource,
    has_header: Option<bool>,
    column_names: Vec<String>,
    target_count: usize,
    required_column_count: usize,
    list_count: usize,
) -> Result<InputReader> {
    if let (Some(false), [name, ..]) = (has_header, &column_names[..]) {
        let name = escape_for_terminal(name);
        bail!(
            "{{{name}}} requires a header, but --no-header is specified; use {{1}}, {{2}}, ... \
             for the columns, or {{!{name}}} for the literal text"
        );
    }
    let mut table = CsvTable {
        rows: CsvRowReader::new(InputStream::open_source(source)?),
        has_header,
        column_names,
        target_count,
        required_column_count,
        list_count,
        header: None,
        layout: Arc::default(),
        pending_inputs: VecDeque::new(),
    };
    let layout = table.layout.clone();
    Ok(InputReader::from_fn(move || {
        if table.header.is_none() {
            table.read_and_validate_header()?;
        }
        match table.pending_inputs.pop_front() {
            Some(input) => Ok(Some(input)),
            None => table.read_input(),
        }
    })
    .with_csv_layout(Some(layout)))
}

struct CsvTable {
    rows: CsvRowReader,
    has_header: Option<bool>,
    column_names: Vec<String>,
    target_count: usize,
    required_column_count: usize,
    list_count: usize,
    /// `None` until the first row is read.
    header: Option<CsvHeader>,
    layout: Arc<OnceLock<CsvLayout>>,
    /// The data rows that `read_and_validate_header` has read.
    pending_inputs: VecDeque<Input>,
}

impl CsvTable {
    /// Reads the first row, and as many more as are needed to confirm that it is the header.
    fn read_and_validate_header(&mut self) -> Result<()> {
        let Some(first_row) = self.rows.read_row()? else {
            return Ok(());
        };
        _ = self.layout.set(CsvLayout {
            separator: self.rows.get_separator(),
            header: (self.has_header != Some(false)).then(|| first_row.clone()),
        });
        let location = self.rows.format_location();
        let add_location = |error| anyhow!("{location}: {error}");
        for name in first_row.iter().filter(|_| self.has_header != Some(false)) {
            reject_target_name(&normalize_name(name), self.target_count).map_err(add_location)?;
        }
        let mut header = CsvHeader::new(
            first_row.clone(),
            &self.column_names,
            self.required_column_count,
            self.list_count,
        )
        .map_err(add_location)?;
        header.may_be_title &= self.has_header.is_none();
        header.allows_repetition = self
            .has_header
            .is_some_and(|has_header| !has_header || header.column_count == 1);
        if self.has_header == Some(false) {
            header.is_data = true;
            self.pending_inputs.push_back(
                header
                    .convert_row_to_input(&first_row)
                    .map_err(add_location)?,
            );
        }
        self.header = Some(header);
        if self.has_header.is_some() || !self.column_names.is_empty() {
            return Ok(());
        }
        let second_row = self.prefetch_row()?;
        if let Some(field) = find_data_field(&first_row, second_row.as_ref()) {
            bail!(
                "{location}: the first row is the header, but '{}' looks like data; specify \
                 --no-header if the table has no header, or --header to skip the row",
                escape_for_terminal(field)
            );
        }
        let mut is_title = is_comment_row(&first_row);
        if let Some(second_row) = &second_row
            && may_be_header_below_title(&first_row, second_row)
            && let Some(third_row) = self.prefetch_row()?
        {
            is_title |= is_title_above_header([&first_row, second_row, &third_row]);
        }
        ensure!(
            !is_title,
            "{location}: this row looks like a title; {TITLE_ROW_HINT}, \
             or specify --header if this row is the header"
        );
        Ok(())
    }

    /// Appends the next row to `pending_inputs`, and returns its values.
    fn prefetch_row(&mut self) -> Result<Option<CStringList>> {
        let input = self.read_input()?;
        self.pending_inputs.extend(input.clone());
        Ok(input.map(|input| input.values))
    }

    fn read_input(&mut self) -> Result<Option<Input>> {
        let (Some(header), Some(row)) = (&mut self.header, self.rows.read_row()?) else {
            return Ok(None);
        };
        (header.convert_row_to_input(&row).map(Some))
            .map_err(|error| anyhow!("{}: {error}", self.rows.format_location()))
    }
}

struct CsvHeader {
    fields: CStringList,
    /// Whether `fields` is the first data row of a table without a header.
    is_data: bool,
    /// Whether a row can equal `fields`. Otherwise such a row is the header of a concatenated file.
    allows_repetition: bool,
    column_count: usize,
    /// The column index of each name that the command uses.
    named_column_indices: Vec<usize>,
    /// The header has a single non-blank field that matches no name, so it can be a title row.
    /// The first data row determines the value.
    may_be_title: bool,
    /// A space follows each separator in the header, so leading spaces are removed from values.
    has_space_after_separator: bool,
}

impl CsvHeader {
    fn new(
        fields: CStringList,
        column_names: &[String],
        required_column_count: usize,
        list_count: usize,
    ) -> Result<CsvHeader> {
        let column_count = fields.iter().count();
        let non_blank_count = count_non_blank_fields(&fields);
        let indices = (column_names.iter())
            .map(|name| find_column_index(name, &fields))
            .collect::<Result<Vec<_>>>()?;
        let named_column_indices: Vec<usize> = indices.iter().copied().flatten().collect();
        if let Some(missing_index) = indices.iter().position(Option::is_none) {
            let is_complete_header = column_count > 1 && non_blank_count == column_count;
            let hint = match named_column_indices.is_empty() && !is_complete_header {
                true => format!("; {TITLE_ROW_HINT}"),
                false => String::new(),
            };
            let name = &column_names[missing_index];
            return Err(create_unknown_column_error(name, fields.iter(), &hint));
        }
        ensure!(
            required_column_count <= column_count + list_count,
            "the command uses {{{required_column_count}}}, but the first row ends after column \
             {column_count}; {TITLE_ROW_HINT}; {}",
            format_literal_number_hint(required_column_count)
        );
        let has_first_field = fields.iter().next().is_some_and(|field| !field.is_empty());
        Ok(CsvHeader {
            may_be_title: named_column_indices.is_empty()
                && has_first_field
                && non_blank_count == 1,
            has_space_after_separator: column_count > 1
                && fields.iter().skip(1).all(|field| field.starts_with(b" ")),
            fields,
            is_data: false,
            allows_repetition: false,
            column_count,
            named_column_indices,
        })
    }

    /// Validates `row` against the header, and converts it to a job input.
    fn convert_row_to_input(&mut self, row: &CStringList) -> Result<Input> {
        if std::mem::take(&mut self.may_be_title)
            && (count_non_blank_fields(row) > 1 || row.as_bytes().find_byteset(b";\t").is_some())
        {
            bail!("this row has several columns, but the header has only one; {TITLE_ROW_HINT}");
        }
        ensure!(
            !(self.has_space_after_separator && row.iter().any(|field| field.starts_with(b" \""))),
            "a space before a quote makes the quote part of the value; remove that space"
        );
        let values: Vec<_> = (row.iter())
            .map(|field| match self.has_space_after_separator {
                true => field.trim_start_with(|character| character == ' '),
                false => field,
            })
            .collect();
        ensure!(
            values.len() == self.column_count,
            "expected {} fields as in the {}, found {}; specify one field for each column, \
             and double-quote a value that contains the separator",
            self.column_count,
            if self.is_data { "first row" } else { "header" },
            values.len()
        );
        ensure!(
            self.allows_repetition || *row != self.fields,
            "this row repeats the header; remove it"
        );
        let named_values = self.named_column_indices.iter();
        Ok(Input {
            values: values.iter().collect(),
            named_values: named_values.map(|&index| values[index]).collect(),
            ..Input::default()
        })
    }
}

/// Returns the index of the column that matches `name` exactly, or else after `normalize_name`.
fn find_column_index(name: &str, header: &CStringList) -> Result<Option<usize>> {
    let find_indices = |is_match: &dyn Fn(&[u8]) -> bool| {
        (header.iter().enumerate())
            .filter_map(|(index, field)| is_match(field).then_some(index))
            .collect::<Vec<_>>()
    };
    let mut indices = find_indices(&|field| field.trim_ascii() == name.as_bytes());
    if indices.is_empty() {
        let normalized_name = normalize_name(name.as_bytes());
        indices = find_indices(&|field| normalize_name(field) == normalized_name);
    }
    match indices[..] {
        [] => Ok(None),
        [index] => Ok(Some(index)),
        [first_index, second_index, ..] => bail!(
            "columns {0} and {1} are both named {name}; rename one, or write {{{0}}} or {{{1}}}",
            first_index + 1,
            second_index + 1
        ),
    }
}

/// Converts `name` to lowercase, and removes whitespace, `_` and `-`.
fn normalize_name(name: &[u8]) -> String {
    let is_ignored = |character: char| character.is_whitespace() || "_-".contains(character);
    name.to_str_lossy().to_lowercase().replace(is_ignored, "")
}
