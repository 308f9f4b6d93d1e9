//! Constructors and generators that the template tests share.

use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;

use crate::config::{Argv, Dialect, Word};
use crate::job::{Input, Job, JobNumber, Slot};
use crate::template::{ColumnLayout, TemplateParser};
use crate::util::cstring_list::CStringList;

/// Creates job number 7 with `values`.
pub fn create_job(values: &[impl AsRef<[u8]>]) -> Job {
    let input = Input {
        values: values.iter().collect(),
        ..Input::default()
    };
    Job::new(JobNumber(7), input)
}

/// Creates slot number 2.
pub fn create_slot() -> Slot {
    Slot::new(2, &[])
}

/// Parses the element of `words` that follows `-c` as sh code, and the others as text.
pub fn parse_argv(column_layout: ColumnLayout, env: &[&str], words: &[&str]) -> Argv {
    let mut parser = TemplateParser::new(None, column_layout);
    let env = env
        .iter()
        .map(|word| parser.parse_text(word.as_bytes()).unwrap())
        .collect();
    let parse_word = |(index, word): (usize, &&str)| match words[..index].last() {
        Some(&"-c") => Word::Script(parser.parse_code(word.as_bytes(), Dialect::Sh).unwrap()),
        _ => Word::Text(parser.parse_word(word.as_bytes()).unwrap()),
    };
    let words = words.iter().enumerate().map(parse_word).collect();
    Argv { env, words }
}

/// Returns the arguments and the environment assignments of `argv` for a job with `values`.
pub fn expand_argv(argv: &Argv, values: &[impl AsRef<[u8]>]) -> (CStringList, CStringList) {
    let (mut args, mut env) = (CStringList::default(), CStringList::default());
    argv.expand_into(&create_job(values), &create_slot(), &mut args, &mut env);
    (args, env)
}

/// Generates a value from shell metacharacters, expansions and invalid UTF-8.
pub fn generate_metacharacter_value() -> impl Strategy<Value = Vec<u8>> {
    let tokens: Vec<&[u8]> =
        b"'_\"_\\_ _\n_\t_$(echo ran)_`echo ran`_(echo ran)_a[$(echo ran)]_;_*_~_\
        =_-n_#_!_$HOME_{}_{a,b}_%s_EOF_)_\xff_\xc3\xa9_\x01_\x7f_x"
            .split(|&byte| byte == b'_')
            .collect();
    vec(select(tokens), ..6).prop_map(|tokens| tokens.concat())
}
