//! Estimates the size of a command for a batch of values, and compares it with `ARG_MAX`.

use crate::config::{Command, Field, ShellCode, Task, Template, TemplatePart, Word};
use crate::platform;

/// Linux's limit on one argument or environment variable, including its NUL (`MAX_ARG_STRLEN`).
const MAX_STRING_BYTES: usize = 131_072;
/// Reserved for parun's environment variables, the paths that `exec` adds, and the additional
/// arguments of a wrapper script.
const RESERVED_BYTES: usize = 16 << 10;
const POINTER_BYTES: usize = size_of::<usize>();
/// The number of decimal digits in `u64::MAX`.
const MAX_NUMBER_BYTES: usize = 20;

/// The parameters of a run that determine the size of its batches.
pub struct BatchContext<'a> {
    pub task: &'a Task,
    pub slot_count: usize,
}

/// The properties of a batch that determine the size of its command.
#[derive(Clone, Copy, Default)]
pub struct BatchMetrics {
    pub value_count: usize,
    total_bytes: usize,
    max_value_bytes: usize,
}

/// An upper bound on the size of expanded templates, as coefficients of `BatchMetrics`.
#[derive(Clone, Copy, Default)]
struct SizeFormula {
    per_batch: SizeTerm,
    per_value: SizeTerm,
    /// The number of placeholders that expand to all values.
    total_bytes_factor: usize,
}

#[derive(Clone, Copy, Default)]
struct SizeTerm {
    fixed_bytes: usize,
    /// The number of placeholders that expand to one value, of at most `max_value_bytes`.
    single_value_count: usize,
}

impl SizeTerm {
    fn compute_size(self, metrics: BatchMetrics) -> usize {
        self.fixed_bytes + self.single_value_count * metrics.max_value_bytes
    }
}

impl SizeFormula {
    fn compute_size(&self, metrics: BatchMetrics) -> usize {
        self.per_batch.compute_size(metrics)
            + self.per_value.compute_size(metrics) * metrics.value_count
            + self.total_bytes_factor * metrics.total_bytes
    }

    /// Adds `template` and its NUL: once per value if `is_repeated`, otherwise once with the
    /// values joined by spaces.
    fn add_template(&mut self, template: &Template, is_repeated: bool, slot_name_bytes: usize) {
        let mut term = SizeTerm {
            fixed_bytes: 1,
            single_value_count: 0,
        };
        for part in &template.0 {
            match part {
                TemplatePart::Literal(text) => term.fixed_bytes += text.len(),
                TemplatePart::JobNumber | TemplatePart::Slot => {
                    term.fixed_bytes += slot_name_bytes.max(MAX_NUMBER_BYTES);
                }
                TemplatePart::Value(Field::All, operation) => {
                    self.total_bytes_factor += 1;
                    let may_grow = operation.may_grow();
                    self.per_value.fixed_bytes += usize::from(!is_repeated) + usize::from(may_grow);
                }
                TemplatePart::Value(..) | TemplatePart::Spliced(_) => {
                    term.single_value_count += 1;
                    term.fixed_bytes += 2;
                }
            }
        }
        let total = match is_repeated {
            true => &mut self.per_value,
            false => &mut self.per_batch,
        };
        total.fixed_bytes += term.fixed_bytes;
        total.single_value_count += term.single_value_count;
    }

    fn add_shell_code(&mut self, code: &ShellCode, slot_name_bytes: usize) {
        self.per_batch.fixed_bytes +=
            code.text.len() + code.variables.len() * "set -g parun_1000 ''; ".len() + 1;
        for variable in &code.variables {
            self.add_template(variable, false, slot_name_bytes);
        }
    }
}

#[derive(Default)]
pub struct ArgvBudget {
    /// The size of all words of the command, each with its NUL.
    command_line: SizeFormula,
    /// The total size of the words that grow with the batch but remain a single string.
    joined_strings: SizeFormula,
    /// The number of words that repeat for each value.
    repeated_word_count: usize,
    has_quoted_values: bool,
    /// Whether a value that starts with `-` can receive the prefix `./`.
    prefixes_leading_dashes: bool,
    max_bytes: usize,
}

impl ArgvBudget {
    pub fn new(task: &Task, prefixes_leading_dashes: bool) -> ArgvBudget {
        let slot_name_bytes = task.slot_names.iter().map(String::len).max().unwrap_or(0);
        let mut budget = ArgvBudget {
            prefixes_leading_dashes,
            ..ArgvBudget::default()
        };
        let mut word_count = 0;
        match &task.command {
            Command::Program(argv) | Command::Function(argv) => {
                word_count = argv.env.len() + argv.words.len();
                for template in &argv.env {
                    budget.add_word(template, false, slot_name_bytes);
                    (budget.joined_strings).add_template(template, false, slot_name_bytes);
                }
                for word in &argv.words {
                    match word {
                        Word::Text(template) => {
                            budget.add_word(template, template.repeats_per_value(), slot_name_bytes)
                        }
                        Word::Script(code) => {
                            budget.has_quoted_values = true;
                            budget.command_line.add_shell_code(code, slot_name_bytes);
                            budget.joined_strings.add_shell_code(code, slot_name_bytes);
                        }
                    }
                }
            }
            // Shell code is likely to forward its arguments to an executable.
            Command::Code(code) => {
                budget.command_line.per_batch.fixed_bytes += code.text.len();
                budget.add_word(&Template::for_whole_input(), true, slot_name_bytes);
            }
            Command::InputAsCode => {
                let template = Template::for_whole_input();
                (budget.joined_strings).add_template(&template, false, slot_name_bytes);
            }
        }
        let environment_bytes: usize = std::env::vars_os()
            .map(|(name, value)| name.len() + value.len() + 2 + POINTER_BYTES)
            .sum();
        let used_bytes = environment_bytes + word_count * POINTER_BYTES + RESERVED_BYTES;
        budget.max_bytes = platform::get_argument_limit().saturating_sub(used_bytes);
        budget
    }

    fn add_word(&mut self, template: &Template, is_repeated: bool, slot_name_bytes: usize) {
        (self.command_line).add_template(template, is_repeated, slot_name_bytes);
        self.repeated_word_count += usize::from(is_repeated);
        self.has_quoted_values |= (template.0.iter())
            .any(|part| matches!(part, TemplatePart::Value(_, operation) if operation.is_quoted()));
    }

    /// Returns the bytes available for the command line and the pointers to its repeated words.
    pub fn get_max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// Returns `metrics` updated to include `value`.
    pub fn add_value(&self, metrics: BatchMetrics, value: &[u8]) -> BatchMetrics {
        let value_bytes =
            match self.has_quoted_values {
                true => estimate_quoted_length(value),
                false => value.len(),
            } + 2 * usize::from(self.prefixes_leading_dashes && value.starts_with(b"-"));
        BatchMetrics {
            value_count: metrics.value_count + 1,
            total_bytes: metrics.total_bytes + value_bytes,
            max_value_bytes: metrics.max_value_bytes.max(value_bytes),
        }
    }

    /// Returns the size of the command line as `xargs -s` counts it.
    pub fn compute_command_line_size(&self, metrics: BatchMetrics) -> usize {
        self.command_line.compute_size(metrics)
    }

    /// Returns the size as the kernel counts it, for comparison with `get_max_bytes`.
    pub fn compute_kernel_size(&self, metrics: BatchMetrics) -> usize {
        self.compute_command_line_size(metrics)
            + self.repeated_word_count * metrics.value_count * POINTER_BYTES
    }

    pub fn can_fit(&self, metrics: BatchMetrics) -> bool {
        self.compute_kernel_size(metrics) <= self.max_bytes
            && metrics.max_value_bytes < MAX_STRING_BYTES
            && self.joined_strings.compute_size(metrics) <= MAX_STRING_BYTES - RESERVED_BYTES
    }
}

/// Returns an upper bound on the length of `value` quoted twice, as for `{q}` in `sh -c` code.
fn estimate_quoted_length(value: &[u8]) -> usize {
    let get_quoted_width = |byte: &u8| match byte {
        b'\'' => 13,
        b'\\' | 0x80.. => 6,
        _ => 1,
    };
    value.iter().map(get_quoted_width).sum::<usize>() + 10
}
