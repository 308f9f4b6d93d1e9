//! Reads the default options from GNU parallel's configuration files and from `$PARALLEL`.

use std::path::PathBuf;

use anyhow::{Context, Result};

/// Returns the words of each existing source, in the order of increasing priority.
pub fn read_profiles() -> Result<Vec<Vec<String>>> {
    let resolve_path = |variable_name, relative_path| {
        std::env::var_os(variable_name)
            .map(|directory| PathBuf::from(directory).join(relative_path))
    };
    let paths = [
        Some(PathBuf::from("/etc/parallel/config")),
        resolve_path("PARALLEL_HOME", "config"),
        resolve_path("XDG_CONFIG_HOME", "parallel/config"),
        resolve_path("HOME", ".parallel/config"),
        resolve_path("HOME", ".parallelrc"),
    ];
    let files = paths.into_iter().flatten().filter_map(|path| {
        let contents = std::fs::read(&path).ok()?;
        Some((path.display().to_string(), contents))
    });
    let variable = std::env::var_os("PARALLEL");
    let variable = variable.map(|value| ("$PARALLEL".to_owned(), value.into_encoded_bytes()));
    let split_words = |contents| anyhow::Ok(shell_words::split(&String::from_utf8(contents)?)?);
    (files.chain(variable))
        .map(|(name, contents)| {
            split_words(contents).with_context(|| format!("cannot parse {name}"))
        })
        .collect()
}
