//! The files that jobs produce: collision detection, atomic publication and logs.

mod atomic_file;
mod file_error;
mod file_status;
mod job_files;
mod job_paths;
mod log_file;
mod path_map;
mod path_registry;
mod path_resolver;
mod result_files;
mod run_files;
mod saved_output;
mod targets;
mod transaction;
mod tree_removal;

pub use self::file_error::FileError;
pub use self::file_status::FileStatus;
pub use self::job_files::JobFiles;
pub use self::job_paths::{JobPath, expand_output_path};
pub use self::log_file::LogFile;
pub use self::path_resolver::{PathResolver, follow_symlinks};
pub use self::result_files::ResultFiles;
pub use self::saved_output::SavedOutput;
pub use self::targets::TargetTransaction;
pub use self::transaction::FileTransaction;
pub use self::tree_removal::{PRIVATE_DIRECTORY_MODE, make_directories_writable, remove_tree};
