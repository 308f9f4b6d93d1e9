//! Determines how each placeholder in shell code is quoted, and whether the shell would evaluate
//! it. Syntax errors are accepted, because the shell reports them more accurately.

mod analysis;
mod fish;
mod sh_builtins;
mod sh_commands;
mod sh_words;
mod state;

use anyhow::Result;

pub use self::analysis::{
    ArgumentUsage, PlaceholderAnalysis, PlaceholderContext, Quoting, UnsafeContext,
};
use self::state::Lexer;
pub use self::state::is_name_byte;
use super::syntax::TokenSpan;
use crate::config::Dialect;

/// Analyzes `source`, whose placeholders are at `spans`.
pub fn analyze_placeholders(
    source: &[u8],
    spans: &[TokenSpan],
    dialect: Dialect,
) -> Result<PlaceholderAnalysis> {
    let mut lexer = Lexer::new(source, spans, dialect);
    match dialect {
        Dialect::Sh | Dialect::Zsh => lexer.scan_sh_commands(false),
        Dialect::Fish => lexer.scan_fish_commands(false),
    }
    lexer.into_analysis()
}
