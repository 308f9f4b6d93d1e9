//! Parses placeholders in command words and shell code, and expands them for a job.

mod ambiguous_numbers;
mod code_builder;
mod columns;
mod command_line;
mod expansion;
mod filled_code;
mod group_placeholder;
mod lexer;
mod near_miss;
mod operation_syntax;
mod parser;
mod path_operation;
mod splicing;
mod syntax;
mod target_placeholder;
#[cfg(test)]
mod tests;

pub use self::columns::ColumnLayout;
pub use self::command_line::{quote_control_bytes, write_command_line};
pub use self::group_placeholder::is_valid_group_name;
pub use self::parser::TemplateParser;
pub use self::target_placeholder::parse_target_name;
