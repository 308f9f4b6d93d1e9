//! The Cartesian product of groups of sources. The first group is streamed, and the others are
//! loaded into memory.

use anyhow::{Result, bail, ensure};

use super::reader::{InputReader, create_input};
use super::record_source::RecordSource;
use super::records::{count_arguments, open_record_source};
use super::unknown_column::format_literal_number_hint;
use crate::config::InputSource;
use crate::job::Input;
use crate::util::cstring_list::CStringList;

pub fn open_reader(
    groups: Vec<Vec<InputSource>>,
    required_column_count: usize,
) -> Result<InputReader> {
    let column_count = groups.iter().map(Vec::len).sum::<usize>();
    ensure!(
        required_column_count <= column_count,
        "the command uses {{{required_column_count}}}, but the lists of inputs end at \
         {{{column_count}}}; add a ::: for each further list; {}",
        format_literal_number_hint(required_column_count)
    );
    let row_counts = groups.iter().map(|group| count_zipped_rows(group));
    let row_counts = row_counts.collect::<Result<Vec<_>>>()?;
    let is_in_memory =
        (groups.iter().flatten()).all(|source| matches!(source, InputSource::Arguments(_)));
    let job_count = (row_counts.into_iter())
        .try_fold(1u64, |total, row_count| total.checked_mul(row_count?))
        .filter(|_| is_in_memory);
    let mut groups = open_groups(groups)?;
    let mut first_group = groups.remove(0);
    let rows = InputReader::from_fn(move || Ok(first_group.read_row()?.map(create_input)));
    Ok(create_product(rows, groups).with_job_count(job_count))
}

/// Returns the product of the `rows` of a table and `groups`, whose columns follow the table's.
pub fn open_table_product(rows: InputReader, groups: Vec<Vec<InputSource>>) -> Result<InputReader> {
    for group in &groups {
        count_zipped_rows(group)?;
    }
    let csv_layout = rows.get_csv_layout();
    Ok(create_product(rows, open_groups(groups)?).with_csv_layout(csv_layout))
}

fn open_groups(groups: Vec<Vec<InputSource>>) -> Result<Vec<ZippedSources>> {
    let open_group = |sources: Vec<InputSource>| {
        let sources = sources.into_iter().map(open_record_source);
        Ok(ZippedSources {
            sources: sources.collect::<Result<_>>()?,
        })
    };
    groups.into_iter().map(open_group).collect()
}

fn create_product(first_rows: InputReader, unread_groups: Vec<ZippedSources>) -> InputReader {
    let mut product = CartesianProduct {
        first_rows,
        first_row: Input::default(),
        unread_groups,
        dimensions: Vec::new(),
    };
    InputReader::from_fn(move || product.read_combination())
}

/// Returns the common length of the in-memory lists in `group`, or `None` if it has none.
fn count_zipped_rows(group: &[InputSource]) -> Result<Option<u64>> {
    let mut lengths = group.iter().filter_map(count_arguments);
    let Some(first_length) = lengths.next() else {
        return Ok(None);
    };
    if let Some(other_length) = lengths.find(|&length| length != first_length) {
        bail!(
            ":::+ pairs a list of {first_length} with a list of {other_length}; \
             specify lists of equal length"
        );
    }
    Ok(Some(first_length))
}

/// Sources joined by `:::+`. Each row has one record from every source.
struct ZippedSources {
    sources: Vec<Box<dyn RecordSource>>,
}

impl ZippedSources {
    fn read_row(&mut self) -> Result<Option<CStringList>> {
        let mut row = CStringList::default();
        let (mut source_with_record, mut is_any_source_at_eof) = (None, false);
        for source in &mut self.sources {
            match source.read_record()? {
                Some(record) => {
                    row.push(record.value);
                    source_with_record = Some(source);
                }
                None => is_any_source_at_eof = true,
            }
        }
        match source_with_record {
            Some(source) if is_any_source_at_eof => bail!(
                "{}: the list that :::+ pairs it with has no more values; \
                 specify lists of equal length",
                source.format_location()
            ),
            Some(_) => self.check_line_alignment().map(|()| Some(row)),
            None => Ok(None),
        }
    }

    /// Skipping a blank line in only one file would pair each later line with the wrong one.
    fn check_line_alignment(&self) -> Result<()> {
        let mut files =
            (self.sources.iter()).filter_map(|source| Some((source, source.get_line_number()?)));
        if let Some((first_file, first_number)) = files.next()
            && let Some((other_file, _)) = files.find(|&(_, number)| number != first_number)
        {
            bail!(
                "{} would be paired with {}, because the files have blank lines at different \
                 positions; remove those lines, or add -d '\\n' to read them as empty inputs",
                first_file.format_location(),
                other_file.format_location()
            );
        }
        Ok(())
    }
}

/// The rows of a group other than the first, and the index of its current row.
struct ProductDimension {
    rows: Vec<CStringList>,
    row_index: usize,
}

struct CartesianProduct {
    /// The rows of the first group or the table.
    first_rows: InputReader,
    /// The current one of `first_rows`. It has no values before the first combination.
    first_row: Input,
    /// The groups that are not yet loaded into `dimensions`.
    unread_groups: Vec<ZippedSources>,
    dimensions: Vec<ProductDimension>,
}

impl CartesianProduct {
    fn read_combination(&mut self) -> Result<Option<Input>> {
        for mut group in self.unread_groups.drain(..) {
            let rows = std::iter::from_fn(|| group.read_row().transpose());
            let rows = rows.collect::<Result<Vec<_>>>()?;
            if rows.is_empty() {
                return Ok(None);
            }
            self.dimensions
                .push(ProductDimension { rows, row_index: 0 });
        }
        if self.first_row.values.is_empty() || !self.advance_indices() {
            let Some(row) = self.first_rows.next().transpose()? else {
                return Ok(None);
            };
            self.first_row = row;
        }
        let mut values = CStringList::with_capacity(self.first_row.values.as_bytes().len() + 64);
        values.append(&self.first_row.values);
        for dimension in &self.dimensions {
            values.append(&dimension.rows[dimension.row_index]);
        }
        Ok(Some(Input {
            named_values: self.first_row.named_values.clone(),
            ..create_input(values)
        }))
    }

    /// Advances to the next combination, varying the last dimension fastest. Returns false if
    /// every index wrapped around to 0.
    fn advance_indices(&mut self) -> bool {
        self.dimensions.iter_mut().rev().any(|dimension| {
            dimension.row_index = (dimension.row_index + 1) % dimension.rows.len();
            dimension.row_index > 0
        })
    }
}
