//! The steps that combine, split, filter and batch the records of several lists.

use super::pattern::BytePattern;

/// The steps apply in the order of the fields.
#[derive(Clone, Debug, Default)]
pub struct RowPipeline {
    /// The number of records to skip at the start of the first source.
    pub skipped_record_count: usize,
    /// A record that ends with a blank is concatenated with the next one.
    pub joins_continued_records: bool,
    /// The record that terminates its source.
    pub eof_marker: Option<Vec<u8>>,
    pub skips_blank_records: bool,
    /// If true, a group is as long as its longest source, and the others repeat. Otherwise it is as
    /// long as its shortest source.
    pub cycles_short_sources: bool,
    pub column_separator: Option<BytePattern>,
    pub trims_start: bool,
    pub trims_end: bool,
    pub shuffles_rows: bool,
    /// The max number of rows in a job, which the size of its command also limits. `None` is one
    /// row of any size.
    pub max_batch_rows: Option<usize>,
    /// The rows of the last batch are distributed across the slots.
    pub spreads_last_batch: bool,
    /// Each row only causes a job, which has no values.
    pub discards_values: bool,
    /// All rows are read before the first job starts, which determines the job count.
    pub reads_eagerly: bool,
    /// Each input has the job count as its only named value. Implies `reads_eagerly`.
    pub provides_job_count: bool,
}
