//! Tests of the front ends, which parse complete command lines in a fake environment.

mod command;
mod completion;
mod failure_hints;
mod fake_environment;
mod forms;
mod generated;
mod lints;
mod misread_text;
mod options;
mod properties;
mod support;
mod task_options;
mod value_parsers;
