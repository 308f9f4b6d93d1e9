//! Finds the cgroups whose limits apply to parun: its own and every ancestor.

use std::path::{Path, PathBuf};

const MOUNT_POINT: &str = "/sys/fs/cgroup";

/// Returns the contents of a file, or `None` if it cannot be read.
pub type FileReader<'a> = &'a dyn Fn(&Path) -> Option<String>;

#[derive(Clone, Copy)]
pub enum CgroupVersion {
    V1,
    V2,
}

pub fn read_system_file(path: &Path) -> Option<String> {
    std::fs::read_to_string(path).ok()
}

pub fn read_number(read_file: FileReader, path: &Path) -> Option<u64> {
    read_file(path)?.trim().parse().ok()
}

/// Returns the directory of each cgroup that can have a limit of `controller`.
pub fn list_cgroups(read_file: FileReader, controller: &str) -> Vec<(CgroupVersion, PathBuf)> {
    let mut cgroups = Vec::new();
    let cgroup_list = read_file(Path::new("/proc/self/cgroup")).unwrap_or_default();
    for line in cgroup_list.lines() {
        let mut fields = line.splitn(3, ':').skip(1);
        let (version, mount_point) = match fields.next() {
            Some("") => (CgroupVersion::V2, PathBuf::from(MOUNT_POINT)),
            Some(controllers) if controllers.split(',').any(|name| name == controller) => {
                (CgroupVersion::V1, Path::new(MOUNT_POINT).join(controller))
            }
            _ => continue,
        };
        let relative_path = Path::new(fields.next().unwrap_or_default().trim_start_matches('/'));
        cgroups.extend((relative_path.ancestors()).map(|path| (version, mount_point.join(path))));
    }
    cgroups
}

/// Returns a `FileReader` for `files`, which contains pairs of a path and its contents.
#[cfg(test)]
pub fn create_mock_reader(files: &[(&str, &str)]) -> impl Fn(&Path) -> Option<String> {
    |requested_path| {
        let &(_, contents) = (files.iter()).find(|(path, _)| Path::new(path) == requested_path)?;
        Some(contents.to_owned())
    }
}
