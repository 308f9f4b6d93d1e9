//! The files that a job writes beside `{target}`, such as an index. They move with the target.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Sidecar {
    pub source: PathBuf,
    pub destination: PathBuf,
    /// A directory is merged with an existing one: each of its entries is a separate sidecar.
    pub is_directory: bool,
}

impl Sidecar {
    /// Returns whether the name, as in `a.bam.bai` or `a_files/1.png`, derives from `target_path`.
    pub fn is_named_after(&self, target_path: &Path) -> bool {
        let directory = target_path.parent().unwrap_or(Path::new(""));
        let stem = target_path.file_prefix().unwrap_or_default().as_bytes();
        (self.destination.strip_prefix(directory).ok())
            .and_then(|path| path.as_os_str().as_bytes().strip_prefix(stem))
            .is_some_and(|suffix| !suffix.first().is_some_and(u8::is_ascii_alphanumeric))
    }

    pub fn rename_to_target(&self) -> io::Result<()> {
        match self.is_directory {
            true => fs::create_dir_all(&self.destination),
            false => fs::rename(&self.source, &self.destination),
        }
    }
}

/// Returns the entries under `work_directory` except `target_sources`, each directory before its
/// entries. Their destinations are under `directory`.
pub fn list_sidecars(
    work_directory: &Path,
    directory: &Path,
    target_sources: &[PathBuf],
) -> io::Result<Vec<Sidecar>> {
    let mut sidecars = Vec::new();
    let mut pending_directories = vec![(work_directory.to_owned(), directory.to_owned())];
    while let Some((source_directory, directory)) = pending_directories.pop() {
        for entry in source_directory.read_dir()? {
            let entry = entry?;
            let sidecar = Sidecar {
                source: entry.path(),
                destination: directory.join(entry.file_name()),
                is_directory: entry.file_type()?.is_dir(),
            };
            if target_sources.contains(&sidecar.source) {
                continue;
            }
            if sidecar.is_directory {
                pending_directories.push((sidecar.source.clone(), sidecar.destination.clone()));
            }
            sidecars.push(sidecar);
        }
    }
    Ok(sidecars)
}
