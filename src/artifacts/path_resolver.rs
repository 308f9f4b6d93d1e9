//! Resolves paths, which need not exist, to absolute paths without symlinks, `.` or `..`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The limit of Linux for one path.
const MAX_SYMLINK_COUNT: usize = 40;

const MAX_CACHED_DIRECTORIES: usize = 4096;

/// Limits the recursion that caches each ancestor of a directory.
const MAX_RECURSIVE_PATH_BYTES: usize = 512;

/// The hash of a resolved path. A collision, which has a probability of 3e-8 among a million paths,
/// only reports a false conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathKey(u64);

impl PathKey {
    fn from_resolved_path(path: &Path) -> PathKey {
        (path.iter()).fold(PathKey(0), |key, name| key.get_child_key(name.as_bytes()))
    }

    fn get_child_key(self, file_name: &[u8]) -> PathKey {
        PathKey(xxh3_64_with_seed(file_name, self.0))
    }
}

#[derive(Debug)]
pub struct ResolvedDirectory {
    pub path: PathBuf,
    pub key: PathKey,
}

impl ResolvedDirectory {
    fn from_resolved_path(path: PathBuf) -> Arc<ResolvedDirectory> {
        let key = PathKey::from_resolved_path(&path);
        Arc::new(ResolvedDirectory { path, key })
    }

    /// Returns the keys of the directories from the root down to this one.
    pub fn list_ancestor_keys(&self) -> impl Iterator<Item = PathKey> {
        self.path.iter().scan(PathKey(0), |key, name| {
            *key = key.get_child_key(name.as_bytes());
            Some(*key)
        })
    }
}

/// Identifies a directory entry, regardless of the form of its path.
#[derive(Clone, Debug)]
pub struct EntryLocation {
    pub key: PathKey,
    pub directory: Arc<ResolvedDirectory>,
}

/// Caches directories, so that most paths need no system call.
#[derive(Default)]
pub struct PathResolver {
    directories: HashMap<OsString, Arc<ResolvedDirectory>>,
}

impl PathResolver {
    /// Does not follow a symlink in the last component of `path`.
    pub fn locate_entry(&mut self, path: &Path) -> EntryLocation {
        let mut components = path.components();
        let Some(Component::Normal(file_name)) = components.next_back() else {
            let entry = self.resolve_directory(path);
            let parent = entry.path.parent().unwrap_or(&entry.path);
            return EntryLocation {
                key: entry.key,
                directory: ResolvedDirectory::from_resolved_path(parent.to_owned()),
            };
        };
        let directory = self.resolve_directory(components.as_path());
        EntryLocation {
            key: directory.key.get_child_key(file_name.as_bytes()),
            directory,
        }
    }

    pub fn resolve_directory(&mut self, path: &Path) -> Arc<ResolvedDirectory> {
        if let Some(directory) = self.directories.get(path.as_os_str()) {
            return directory.clone();
        }
        if self.directories.len() >= MAX_CACHED_DIRECTORIES {
            self.directories.clear();
        }
        let (mut resolved_path, remaining_path) = match path.parent().zip(path.file_name()) {
            Some((parent, file_name)) if path.as_os_str().len() < MAX_RECURSIVE_PATH_BYTES => (
                self.resolve_directory(parent).path.clone(),
                Path::new(file_name),
            ),
            _ => (std::env::current_dir().unwrap_or_default(), path),
        };
        push_resolved_components(&mut resolved_path, remaining_path, &mut 0);
        let directory = ResolvedDirectory::from_resolved_path(resolved_path);
        self.directories.insert(path.into(), directory.clone());
        directory
    }
}

fn push_resolved_components(resolved_path: &mut PathBuf, path: &Path, symlink_count: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved_path.pop(),
            component => {
                resolved_path.push(component);
                if *symlink_count < MAX_SYMLINK_COUNT
                    && let Ok(link_target) = resolved_path.read_link()
                {
                    *symlink_count += 1;
                    resolved_path.pop();
                    push_resolved_components(resolved_path, &link_target, symlink_count);
                }
            }
        }
    }
}

/// Returns the path that a write to `path` modifies or creates: the target, if `path` is a symlink.
pub fn follow_symlinks(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINK_COUNT {
        let Ok(link_target) = path.read_link() else {
            break;
        };
        path.pop();
        path.push(link_target);
    }
    path
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn key_is_equal_exactly_for_spellings_of_one_entry() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("real/nested")).unwrap();
        for (link_target, name) in [
            ("real/nested", "alias"),
            ("new", "dangling"),
            ("loop", "loop"),
        ] {
            symlink(link_target, root.path().join(name)).unwrap();
        }
        let mut resolver = PathResolver::default();
        let mut get_key = |path: &str| resolver.locate_entry(&root.path().join(path)).key;
        for (path, other_path, is_same_entry) in [
            ("real/nested/f", "alias/f", true),
            ("real/f", "alias/../f", true),
            ("f", "alias/../f", false),
            ("new/f", "dangling/f", true),
            ("real", "real/nested/..", true),
            ("real", "./real//", true),
            ("loop/f", "f", false),
        ] {
            let is_equal = get_key(path) == get_key(other_path);
            assert_eq!(is_equal, is_same_entry, "{path} {other_path}");
        }
    }
}
