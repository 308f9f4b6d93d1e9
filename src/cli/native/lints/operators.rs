//! The lint for a quoted shell operator in a command of several words, which runs without a shell.

use bstr::ByteSlice;

use super::context::LintContext;
use crate::cli::native::command_line::ArgSlice;
use crate::cli::native::usage_error::{UsageError, quote_argument};
use crate::cli::shell_names::get_unversioned_name;
use crate::cli::shell_syntax::{is_in_word_list, is_shell_operator, is_text_option};
use crate::util::shell_quote::quote_for_sh;

/// Programs that evaluate operators in their arguments, or pass the arguments to a shell.
const EVALUATING_PROGRAMS: &str = "ssh rsh autossh sshpass adb gcloud vagrant pdsh clush eval watch \
    parallel sem bsub tmux screen wsl cmd expr test [ let math qalc dpkg find fd fdfind";

/// Programs whose first operands are patterns or other text.
const TEXT_PROGRAMS: &str = "grep egrep fgrep zgrep bzgrep xzgrep rg ag ack tr sd printf string";

/// Detects `parun gzip {} '>' out`.
pub fn detect_quoted_operator<'a>(context: &LintContext<'a>) -> Option<UsageError<'a>> {
    let command = context.form.command;
    let index = (1..command.len()).find(|&index| is_misplaced_operator(context, index))?;
    let error = context.create_error(format!(
        "{} would be an argument, because a command of several words runs without a shell",
        quote_argument(command[index])
    ));
    let mut words = command.to_vec();
    if !words.iter().any(|word| (context.has_placeholder)(word)) {
        words.insert(index, b"{}");
    }
    let [code, literal_words] = [true, false].map(|is_code| join_words(&words, is_code));
    let inputs = context.get_trailing_operands();
    let label = "to use a shell, quote the command as one word";
    Some(
        error
            .add_suggestion(label, &[], &[&[&code], inputs])
            .add_suggestion("if it is an argument", &[], &[&[&literal_words], inputs]),
    )
}

fn is_misplaced_operator(context: &LintContext, index: usize) -> bool {
    let (before, [word, after @ ..]) = context.form.command.split_at(index) else {
        return false;
    };
    let is_complete_redirection = is_in_word_list(word, "2>&1 >/dev/null 2>/dev/null &>/dev/null");
    if !(is_shell_operator(word) || is_complete_redirection)
        || has_program(before, EVALUATING_PROGRAMS)
        || is_text_option(before[index - 1])
    {
        return false;
    }
    let Some(next_word) = after.first().filter(|_| !is_complete_redirection) else {
        return is_complete_redirection && !has_program(before, TEXT_PROGRAMS);
    };
    let has_placeholder = |word: &&[u8]| (context.has_placeholder)(word);
    if next_word.starts_with(b"-") {
        false
    } else if before.iter().any(has_placeholder) {
        // `echo {1} '|' {2}` prints a table.
        !(*word == b"|" && next_word.starts_with(b"{"))
    } else {
        let is_first_operand = index == 1 || before[index - 1].starts_with(b"-");
        !(has_program(before, TEXT_PROGRAMS)
            || (is_first_operand && after.iter().any(has_placeholder)))
    }
}

fn has_program(words: ArgSlice, program_list: &str) -> bool {
    (words.iter()).any(|word| is_in_word_list(get_unversioned_name(word), program_list))
}

/// Joins `words` as one quoted command. If `is_code` is true, the operators remain unquoted.
fn join_words(words: ArgSlice, is_code: bool) -> Vec<u8> {
    let quote_word = |word: &&[u8]| {
        let is_operator = is_shell_operator(word) || word.ends_with(b">/dev/null");
        let mut quoted_word = Vec::new();
        if (is_code && is_operator)
            || (!word.is_empty() && word.find_byteset(b" \t\n'\"\\$`|&;<>()*?[~,").is_none())
        {
            quoted_word.extend_from_slice(word);
        } else if word.find_byteset(b"\"\\$`").is_none() {
            quoted_word = [b"\"", *word, b"\""].concat();
        } else {
            quote_for_sh(word, &mut quoted_word);
        }
        quoted_word
    };
    words.iter().map(quote_word).collect::<Vec<_>>().join(&b' ')
}
