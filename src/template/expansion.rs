//! Expands templates, argvs and the variables of shell code with the values of a job.

use std::io::Write;

use crate::config::{
    Argv, Command, Dialect, Field, PathOperation, ShellCode, SplicedText, Template, TemplatePart,
    Word,
};
use crate::job::{Job, Slot};
use crate::util::cstring_list::CStringList;
use crate::util::shell_quote::{quote_for_fish, quote_for_sh};

impl Template {
    pub fn from_literal(text: &[u8]) -> Template {
        Template(vec![TemplatePart::Literal(text.to_vec())])
    }

    pub fn from_spliced_text(text: SplicedText) -> Template {
        Template(vec![TemplatePart::Spliced(Box::new(text))])
    }

    /// Returns the template `{}`.
    pub fn for_whole_input() -> Template {
        Template(vec![TemplatePart::Value(Field::All, PathOperation::None)])
    }

    /// Returns the text if the template has no placeholder.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match &self.0[..] {
            [] => Some(b""),
            [TemplatePart::Literal(text)] => Some(text),
            _ => None,
        }
    }

    pub fn uses_input(&self) -> bool {
        self.0
            .iter()
            .any(|part| matches!(part, TemplatePart::Value(field, _) if !matches!(field, Field::Target(_))))
    }

    /// Returns whether the template, as a word of an argv, expands to one word per value.
    pub fn repeats_per_value(&self) -> bool {
        (self.0.iter()).any(|part| matches!(part, TemplatePart::Value(Field::All, _)))
    }

    /// Appends the expanded text to `output`. The values of `{}` are joined with spaces.
    pub fn write_expansion(&self, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
        self.write_parts(None, job, slot, output);
    }

    /// Appends `part`. Adjacent literals are merged, which `as_literal` requires.
    pub(super) fn push_part(&mut self, part: TemplatePart) {
        match (self.0.last_mut(), part) {
            (_, TemplatePart::Literal(text)) if text.is_empty() => {}
            (Some(TemplatePart::Literal(last)), TemplatePart::Literal(text)) => last.extend(text),
            (_, part) => self.0.push(part),
        }
    }

    /// Appends the expanded text to `output`. If `single_value` is set, `{}` expands to it.
    fn write_parts(
        &self,
        single_value: Option<&[u8]>,
        job: &Job,
        slot: &Slot,
        output: &mut Vec<u8>,
    ) {
        let get_value = |values, index| CStringList::iter(values).nth(index).unwrap_or_default();
        let input = &*job.input;
        for part in &self.0 {
            match part {
                TemplatePart::Literal(text) => output.extend_from_slice(text),
                TemplatePart::JobNumber => _ = write!(output, "{}", job.visible_number),
                TemplatePart::Spliced(text) => text.write_expansion(job, slot, output),
                TemplatePart::Slot => output.extend_from_slice(slot.name.as_bytes()),
                TemplatePart::Value(field, operation) => match (*field, single_value) {
                    (Field::Column(index), _) => operation.write_transformed_value(
                        get_value(&input.values, index),
                        input,
                        output,
                    ),
                    (Field::Named(index), _) => operation.write_transformed_value(
                        get_value(&input.named_values, index),
                        input,
                        output,
                    ),
                    (Field::Target(index), _) => {
                        let targets = job.targets.as_ref();
                        let path =
                            targets.map_or_default(|targets| get_value(&targets.paths, index));
                        operation.write_transformed_value(path, input, output)
                    }
                    (Field::All, Some(value)) => {
                        operation.write_transformed_value(value, input, output)
                    }
                    (Field::All, None) => {
                        for (index, value) in input.values.iter().enumerate() {
                            if index > 0 {
                                output.push(b' ');
                            }
                            operation.write_transformed_value(value, input, output);
                        }
                    }
                },
            }
        }
    }

    /// Appends the expanded text to `words`: one word, or one per value if `repeats_per_value`.
    pub fn push_expanded_words(&self, job: &Job, slot: &Slot, words: &mut CStringList) {
        if let [TemplatePart::Value(Field::All, PathOperation::None)] = self.0[..] {
            words.append(&job.input.values);
        } else if self.repeats_per_value() {
            for value in job.input.values.iter() {
                words.push_with(|output| self.write_parts(Some(value), job, slot, output));
            }
        } else {
            words.push_with(|output| self.write_expansion(job, slot, output));
        }
    }
}

impl Command {
    /// Returns every template that is expanded to run the command.
    pub fn list_templates(&self) -> Vec<&Template> {
        match self {
            Command::Program(argv) | Command::Function(argv) => argv.list_templates().collect(),
            Command::Code(code) => code.variables.iter().collect(),
            Command::InputAsCode => Vec::new(),
        }
    }
}

impl Argv {
    pub fn list_templates(&self) -> impl Iterator<Item = &Template> {
        let words = self.words.iter().flat_map(|word| match word {
            Word::Text(template) => std::slice::from_ref(template),
            Word::Script(code) => &code.variables,
        });
        self.env.iter().chain(words)
    }

    /// Appends the job's arguments to `args`, and its `NAME=value` words to `env`.
    pub fn expand_into(
        &self,
        job: &Job,
        slot: &Slot,
        args: &mut CStringList,
        env: &mut CStringList,
    ) {
        self.expand_with(job, slot, args, env, |code, output| {
            code.write_script(job, slot, output)
        });
    }

    /// As `expand_into`, but `write_script` appends the CODE of `sh -c CODE`.
    pub(super) fn expand_with(
        &self,
        job: &Job,
        slot: &Slot,
        args: &mut CStringList,
        env: &mut CStringList,
        write_script: impl Fn(&ShellCode, &mut Vec<u8>),
    ) {
        for template in &self.env {
            env.push_with(|output| template.write_expansion(job, slot, output));
        }
        for word in &self.words {
            match word {
                Word::Text(template) => template.push_expanded_words(job, slot, args),
                Word::Script(code) => args.push_with(|output| write_script(code, output)),
            }
        }
    }
}

impl ShellCode {
    /// Appends the assignments that must run before `text`, each followed by `; `. The caller
    /// passes the job's values as the shell's positional parameters.
    pub fn write_variables(&self, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
        let mut value = Vec::new();
        for (template, variable_number) in self.variables.iter().zip(1..) {
            if template.repeats_per_value() {
                continue;
            }
            _ = match self.dialect {
                Dialect::Sh | Dialect::Zsh => write!(output, "parun_{variable_number}="),
                Dialect::Fish => write!(output, "set -g parun_{variable_number} "),
            };
            value.clear();
            template.write_expansion(job, slot, &mut value);
            self.write_quoted(&value, output);
            output.extend_from_slice(b"; ");
        }
    }

    /// Appends the CODE of `sh -c CODE`. The user specifies that shell's arguments, so the code
    /// sets the positional parameters itself if it needs the list of values.
    pub(super) fn write_script(&self, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
        if self.variables.iter().any(Template::repeats_per_value) {
            output.extend_from_slice(match self.dialect {
                Dialect::Sh | Dialect::Zsh => b"set --",
                Dialect::Fish => b"set -- argv",
            });
            for value in job.input.values.iter() {
                output.push(b' ');
                self.write_quoted(value, output);
            }
            output.extend_from_slice(b"; ");
        }
        self.write_variables(job, slot, output);
        output.extend_from_slice(&self.text);
    }

    fn write_quoted(&self, word: &[u8], output: &mut Vec<u8>) {
        match self.dialect {
            Dialect::Sh | Dialect::Zsh => quote_for_sh(word, output),
            Dialect::Fish => quote_for_fish(word, output),
        }
    }
}
