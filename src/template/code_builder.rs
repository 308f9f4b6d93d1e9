//! Rewrites the placeholders in shell code as quoted variable references. Input values are never
//! inserted into the code, so a misclassified quoting context cannot cause shell injection.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use super::columns::ColumnLayout;
use super::lexer::{self, ArgumentUsage, PlaceholderContext, Quoting, UnsafeContext};
use super::syntax::Token;
use crate::config::{
    CodeLayout, CodeReference, Dialect, Field, PathOperation, ShellCode, Template, TemplatePart,
};
use crate::util::escape::escape_for_terminal;

impl ShellCode {
    /// Returns whether the code has an input placeholder or reads its positional parameters.
    pub fn uses_input(&self) -> bool {
        self.variables.iter().any(Template::uses_input)
            || lexer::analyze_placeholders(&self.text, &[], self.dialect)
                .is_ok_and(|analysis| analysis.argument_usage.is_read)
    }
}

/// Copies `source` into a `ShellCode`, replacing its placeholders in order.
pub struct ShellCodeBuilder<'a> {
    source: &'a [u8],
    /// The length of the prefix of `source` that is already in `code`.
    copied_length: usize,
    column_layout: ColumnLayout,
    argument_usage: ArgumentUsage,
    code: ShellCode,
}

impl ShellCodeBuilder<'_> {
    pub fn new(
        source: &[u8],
        dialect: Dialect,
        column_layout: ColumnLayout,
        argument_usage: ArgumentUsage,
    ) -> ShellCodeBuilder<'_> {
        ShellCodeBuilder {
            source,
            copied_length: 0,
            column_layout,
            argument_usage,
            code: ShellCode {
                dialect,
                text: Vec::new(),
                variables: Vec::new(),
                layout: can_fill_placeholders(source, dialect).then(|| CodeLayout {
                    references: Vec::new(),
                    reads_arguments: argument_usage.is_read,
                }),
            },
        }
    }

    /// Replaces the placeholder at `range` of `source` with code that expands to `part`.
    pub fn replace_placeholder(
        &mut self,
        range: &Range<usize>,
        part: TemplatePart,
        context: &PlaceholderContext,
    ) -> Result<()> {
        let placeholder = escape_for_terminal(&self.source[range.clone()]);
        let (replacement, variable_number) = match part {
            TemplatePart::Literal(text) => (text, None),
            part => {
                let (text, number) = self.create_reference(part, context, &placeholder)?;
                (text.into_bytes(), Some(number))
            }
        };
        let text = &mut self.code.text;
        text.extend_from_slice(&self.source[self.copied_length..range.start]);
        if context.unsafe_context.is_some() || context.follows_backslash {
            self.code.layout = None;
        }
        if let (Some(layout), Some(number)) = (&mut self.code.layout, variable_number) {
            layout.references.push(CodeReference {
                range: text.len()..text.len() + replacement.len(),
                variable_index: number - 1,
                quoting: context.quoting,
            });
        }
        text.extend(replacement);
        self.copied_length = range.end;
        Ok(())
    }

    pub fn into_code(mut self) -> ShellCode {
        let remaining_source = &self.source[self.copied_length..];
        self.code.text.extend_from_slice(remaining_source);
        self.code
    }

    /// Returns a reference to the variable for `part`, quoted for `context`, and its number.
    /// `placeholder` is the source text, for error messages.
    fn create_reference(
        &mut self,
        part: TemplatePart,
        context: &PlaceholderContext,
        placeholder: &str,
    ) -> Result<(String, usize)> {
        let is_input = matches!(part, TemplatePart::Value(..));
        if let Some(unsafe_context) = context.unsafe_context
            && (is_input || !unsafe_context.allows_numbers())
        {
            let explanation = explain_unsafe_context(unsafe_context, placeholder);
            bail!("{placeholder} {explanation}");
        }
        let is_fish = self.code.dialect == Dialect::Fish;
        let variable_number = self.register_variable(match part {
            TemplatePart::Value(Field::All, operation)
                if self.column_layout != ColumnLayout::Single =>
            {
                return self.create_list_reference(operation, context, placeholder);
            }
            TemplatePart::Value(field, operation) => TemplatePart::Value(
                match field {
                    Field::All => Field::Column(0),
                    field => field,
                },
                match context.is_word_start {
                    true => operation.with_dash_guard(),
                    false => operation.without_dash_prefix(),
                },
            ),
            part => part,
        });
        let variable = match is_fish {
            true => format!("$parun_{variable_number}"),
            false => format!("${{parun_{variable_number}}}"),
        };
        let backslash = if context.follows_backslash { r"\" } else { "" };
        let reference = match context.quoting {
            Quoting::Unquoted => format!(r#""{variable}""#),
            // The empty pair of quotes terminates the variable name.
            Quoting::Double if is_fish => format!(r#"{backslash}{variable}"""#),
            Quoting::Double => format!("{backslash}{variable}"),
            Quoting::Single => format!(r#"{backslash}'"{variable}"'"#),
            Quoting::DollarSingle => format!(r#"{backslash}'"{variable}"$'"#),
        };
        Ok((reference, variable_number))
    }

    /// Returns a reference that expands to one word per value. The positional parameters are the
    /// only list that every shell supports, so a `{}` in `ShellCode::variables` represents them.
    fn create_list_reference(
        &mut self,
        operation: PathOperation,
        context: &PlaceholderContext,
        placeholder: &str,
    ) -> Result<(String, usize)> {
        let (list, loop_example) = match self.code.dialect {
            Dialect::Sh | Dialect::Zsh => (r#""$@""#, r#"for x in "$@"; do ...; done"#),
            Dialect::Fish => ("$argv", "for x in $argv; ...; end"),
        };
        ensure!(
            operation == PathOperation::None && context.is_entire_word,
            "{placeholder} expands to several values in this run, which shell code supports only as a \
             plain {{}} that is a separate word; write {{1}}, {{2}} for single values, or a loop: \
             {loop_example}"
        );
        ensure!(
            !self.argument_usage.is_read && !self.argument_usage.is_rebound,
            "{placeholder} expands to several values in this run, which cannot be passed to \
             code that has functions or uses its own arguments; \
             write {list}, or {{1}}, {{2}} for single values"
        );
        let variable_number =
            self.register_variable(TemplatePart::Value(Field::All, PathOperation::None));
        let reference = match context.quoting {
            Quoting::Unquoted => list.to_owned(),
            Quoting::Double => format!(r#""{list}""#),
            Quoting::Single | Quoting::DollarSingle => format!("'{list}'"),
        };
        Ok((reference, variable_number))
    }

    /// Returns the N of the variable `parun_N` that stores `part`, adding it if it is new.
    fn register_variable(&mut self, part: TemplatePart) -> usize {
        let (variables, template) = (&mut self.code.variables, Template(vec![part]));
        let index = variables.iter().position(|existing| *existing == template);
        1 + index.unwrap_or_else(|| {
            variables.push(template);
            variables.len() - 1
        })
    }
}

/// Returns whether `source` is a complete command in which quotes protect a value. They do not in a
/// here-document, and a `case` pattern can hide the end of a command substitution.
fn can_fill_placeholders(source: &[u8], dialect: Dialect) -> bool {
    // An appended placeholder reveals an unterminated quote or substitution.
    let probe = [source, b"\n: {#}"].concat();
    let spans = [(probe.len() - 3..probe.len(), Token::JobNumber)];
    let is_complete = lexer::analyze_placeholders(&probe, &spans, dialect).is_ok_and(|analysis| {
        analysis.contexts.first().is_some_and(|context| {
            context.quoting == Quoting::Unquoted
                && context.substitution_depth == 0
                && context.unsafe_context.is_none()
        })
    });
    is_complete
        && !matches!(source.trim_ascii(), [] | [b'#', ..] | [.., b'\\'])
        && !source.replace("<<<", "").contains_str("<<")
        && !(source.contains_str("case") && source.contains_str("$("))
}

/// Returns the cause and the fix, as the text that follows `placeholder` in the error message.
fn explain_unsafe_context(unsafe_context: UnsafeContext, placeholder: &str) -> String {
    const RISK: &str = "where the shell would run an input as code";
    let fix =
        format!("if you trust the inputs, assign it first (n={placeholder}) and use $n there");
    match unsafe_context {
        UnsafeContext::Arithmetic => format!("is in arithmetic, {RISK}; {fix}"),
        UnsafeContext::NumericOperand => {
            format!("is a number, which zsh reads as arithmetic, {RISK}; {fix}")
        }
        UnsafeContext::Subscript => format!("is in an array subscript, {RISK}; {fix}"),
        UnsafeContext::NumericComparison => {
            format!("is an operand in [[ ]], {RISK}; use single brackets: [ {placeholder} -gt 1 ]")
        }
        UnsafeContext::VariableName => format!("names a variable, {RISK}; {fix}"),
        UnsafeContext::ArrayInitializer => {
            format!("is an array initializer, {RISK}; write list=({placeholder})")
        }
        UnsafeContext::FileDescriptor => format!("follows >&, {RISK}; write > {placeholder} 2>&1"),
        UnsafeContext::ParameterExpansion => format!(
            "is inside ${{...}}, where it cannot be quoted; \
             assign it first (x={placeholder}) and use $x there"
        ),
        UnsafeContext::Backticks => {
            "is inside backticks, where it cannot be quoted; write $(...)".into()
        }
        UnsafeContext::QuotedHereDocument => {
            "is in a quoted here-document, where nothing is expanded; unquote the word after <<"
                .into()
        }
        UnsafeContext::HereDocumentDelimiter => {
            "is in the delimiter of a here-document; use a fixed word".into()
        }
        UnsafeContext::AfterDollar => r"follows a $; write \$ for a dollar sign".into(),
    }
}
