//! Completes an input after it is read: matches the pattern of `--match`, and guards leading dashes.

use super::dash_guard::prefix_leading_dashes;
use super::group_matcher::GroupMatcher;
use crate::config::Inputs;
use crate::job::Input;

#[derive(Clone)]
pub struct InputPreprocessor {
    group_matcher: Option<GroupMatcher>,
    prefixes_leading_dashes: bool,
}

impl InputPreprocessor {
    pub fn from_inputs(inputs: &Inputs) -> InputPreprocessor {
        InputPreprocessor {
            group_matcher: (inputs.pattern.as_ref())
                .map(|pattern| GroupMatcher::new(pattern, &inputs.column_names)),
            prefixes_leading_dashes: inputs.prefixes_leading_dashes,
        }
    }

    pub fn process_input(&self, mut input: Input) -> Input {
        if let Some(matcher) = &self.group_matcher {
            matcher.capture_groups(&mut input);
        }
        if self.prefixes_leading_dashes {
            prefix_leading_dashes(&mut input);
        }
        input
    }
}
