//! Parses the templates of one command line, and records the columns that they reference.

use anyhow::{Result, ensure};

use super::ambiguous_numbers::NumberUsage;
use super::code_builder::ShellCodeBuilder;
use super::columns::ColumnLayout;
use super::syntax::{self, ColumnSelector, Token, TokenSpan};
use super::target_placeholder::insert_target_tokens;
use super::{group_placeholder, lexer, near_miss};
use crate::config::{Dialect, Field, PathOperation, ShellCode, Template, TemplatePart};

#[derive(Debug)]
pub struct TemplateParser {
    custom_placeholder: Option<Vec<u8>>,
    column_layout: ColumnLayout,
    /// The named groups of `--match`.
    group_names: Vec<String>,
    column_names: Vec<String>,
    /// The highest `{N}`, or 0.
    max_column_number: usize,
    /// The number of `--target` options.
    target_count: usize,
    number_usage: NumberUsage,
}

impl TemplateParser {
    /// If `custom_placeholder` (`-I`) is set, no other placeholder is recognized.
    pub fn new(custom_placeholder: Option<Vec<u8>>, column_layout: ColumnLayout) -> TemplateParser {
        TemplateParser {
            custom_placeholder,
            column_layout,
            group_names: Vec::new(),
            column_names: Vec::new(),
            max_column_number: 0,
            target_count: 0,
            number_usage: NumberUsage::default(),
        }
    }

    pub fn with_target_count(self, target_count: usize) -> TemplateParser {
        TemplateParser {
            target_count,
            ..self
        }
    }

    /// Makes each of `group_names` a placeholder, in addition to those of the column layout.
    pub fn with_group_names(self, group_names: Vec<String>) -> TemplateParser {
        TemplateParser {
            group_names,
            ..self
        }
    }

    pub fn has_placeholder(&self, text: &[u8]) -> bool {
        let spans = self.find_tokens(text);
        (spans.iter()).any(|(_, token)| !matches!(token, Token::Escaped(_)))
    }

    /// Parses `text` that is neither shell code, an argument nor a path.
    pub fn parse_text(&mut self, text: &[u8]) -> Result<Template> {
        self.parse_template(text, false, |operation, _| operation.without_dash_prefix())
    }

    /// Parses the path of a file, in which any braces that resemble a placeholder are an error.
    pub fn parse_path(&mut self, text: &[u8]) -> Result<Template> {
        self.parse_template(
            text,
            true,
            |operation, preceding_text| match preceding_text {
                [] => operation,
                _ => operation.without_dash_prefix(),
            },
        )
    }

    /// Parses one word of an argv. A file name at its start never expands to an option.
    pub fn parse_word(&mut self, text: &[u8]) -> Result<Template> {
        self.parse_template(text, false, PathOperation::with_dash_rule)
    }

    /// Parses shell code, and replaces each placeholder with a variable reference.
    pub fn parse_code(&mut self, source: &[u8], dialect: Dialect) -> Result<ShellCode> {
        let spans = self.find_validated_tokens(source, false)?;
        let analysis = lexer::analyze_placeholders(source, &spans, dialect)?;
        let mut builder =
            ShellCodeBuilder::new(source, dialect, self.column_layout, analysis.argument_usage);
        for context in &analysis.contexts {
            let (range, token) = &spans[context.span_index];
            self.number_usage.record_token(source, range, token);
            builder.replace_placeholder(range, self.resolve_token(token), context)?;
        }
        Ok(builder.into_code())
    }

    /// Rejects an unquoted `{= … =}`, which is several `words`.
    pub fn reject_split_expression(&self, words: &[Vec<u8>]) -> Result<()> {
        match self.custom_placeholder {
            Some(_) => Ok(()),
            None => near_miss::reject_perl_expression(&words.join(&b' ')),
        }
    }

    /// Checks each `{N}`, after every template is parsed. `max_batch_length` is the value of `-n`.
    pub fn validate_column_numbers(
        &self,
        max_batch_length: Option<usize>,
        has_multiple_lists: bool,
    ) -> Result<()> {
        self.number_usage
            .reject_ambiguous_numbers(self.column_layout, has_multiple_lists)?;
        let number = self.max_column_number;
        if let (ColumnLayout::Batch, Some(max_length)) = (self.column_layout, max_batch_length) {
            ensure!(
                number <= max_length,
                "{{{number}}} would always be empty with -n {max_length}; for the literal text, \
                 write {{!{number}}} or specify another placeholder with -I"
            );
        }
        Ok(())
    }

    pub fn count_named_columns(&self) -> usize {
        self.column_names.len()
    }

    /// Returns the values for `Inputs::column_names` and `Inputs::required_column_count`.
    pub fn into_column_usage(self) -> (Vec<String>, usize) {
        match self.column_layout {
            ColumnLayout::Batch => (self.column_names, 0),
            _ => (self.column_names, self.max_column_number),
        }
    }

    /// `adapt_operation` receives each operation and the text that precedes its placeholder.
    fn parse_template(
        &mut self,
        text: &[u8],
        is_path: bool,
        adapt_operation: fn(PathOperation, &[u8]) -> PathOperation,
    ) -> Result<Template> {
        let mut template = Template::default();
        let mut offset = 0;
        for (range, token) in self.find_validated_tokens(text, is_path)? {
            self.number_usage.record_token(text, &range, &token);
            template.push_part(TemplatePart::Literal(text[offset..range.start].to_vec()));
            template.push_part(match self.resolve_token(&token) {
                TemplatePart::Value(field, operation) => {
                    TemplatePart::Value(field, adapt_operation(operation, &text[..range.start]))
                }
                part => part,
            });
            offset = range.end;
        }
        template.push_part(TemplatePart::Literal(text[offset..].to_vec()));
        Ok(template)
    }

    fn find_validated_tokens<'a>(
        &mut self,
        text: &'a [u8],
        is_path: bool,
    ) -> Result<Vec<TokenSpan<'a>>> {
        let spans = self.find_tokens(text);
        for (_, token) in &spans {
            if let Token::Value(ColumnSelector::Target(index), _) = token {
                let (number, count) = (index + 1, self.target_count);
                ensure!(
                    number <= count,
                    "{{target{number}}} requires {number} --target options, found {count}"
                );
            }
        }
        if self.custom_placeholder.is_none() {
            group_placeholder::reject_misspelled_groups(text, &self.group_names)?;
            near_miss::reject_near_misses(text, &spans, is_path)?;
            self.number_usage.record_text(text);
        }
        Ok(spans)
    }

    fn find_tokens<'a>(&self, text: &'a [u8]) -> Vec<TokenSpan<'a>> {
        let mut spans = match &self.custom_placeholder {
            Some(placeholder) => syntax::find_custom_placeholders(text, placeholder),
            None => syntax::find_brace_tokens(text, self.column_layout),
        };
        group_placeholder::insert_group_tokens(text, &self.group_names, &mut spans);
        if self.target_count > 0 {
            insert_target_tokens(text, &mut spans);
        }
        spans
    }

    fn resolve_token(&mut self, token: &Token) -> TemplatePart {
        match token {
            Token::Value(selector, operation) => {
                TemplatePart::Value(self.register_column(*selector), operation.clone())
            }
            Token::JobNumber => TemplatePart::JobNumber,
            Token::Slot => TemplatePart::Slot,
            Token::Escaped(word) => TemplatePart::Literal([b"{", *word, b"}"].concat()),
        }
    }

    /// Records that a template references `selector`, and returns the corresponding field.
    fn register_column(&mut self, selector: ColumnSelector) -> Field {
        match selector {
            ColumnSelector::All => Field::All,
            ColumnSelector::Target(index) => Field::Target(index),
            ColumnSelector::Number(number) => {
                self.max_column_number = self.max_column_number.max(number);
                Field::Column(number - 1)
            }
            ColumnSelector::Name(name) => {
                let index = self
                    .column_names
                    .iter()
                    .position(|existing| existing == name);
                Field::Named(index.unwrap_or_else(|| {
                    self.column_names.push(name.to_owned());
                    self.column_names.len() - 1
                }))
            }
        }
    }
}
