//! The layout of a job's values, which determines the placeholders that are recognized.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnLayout {
    /// A single value. `{2}` is literal text.
    Single,
    /// Any number of values. `{2}` expands to an empty string if there is no second value.
    Batch,
    /// Columns that are selected by number.
    Numbered,
    /// Columns that are selected by name or by number.
    Named,
}
