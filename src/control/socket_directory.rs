//! Creates, finds and removes the control sockets in the runtime directory. A run has `PID.sock`,
//! and with a name also the hard link `NAME.sock`. After `close`, `.exit` files hold its exit code.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Result, bail};

use crate::artifacts::FileError;
use crate::config::ControlConfig;
use crate::platform::{self, Pid};
use crate::runtime_directory::RuntimeDirectory;

const SOCKET_EXTENSION: &str = "sock";
const EXIT_FILE_EXTENSION: &str = "exit";

/// An older exit code is ignored, so that it is not taken for that of a run that failed to start.
const EXIT_FILE_LIFETIME: Duration = Duration::from_mins(1);

/// Dropping it removes its paths.
pub struct ControlSocket {
    listener: Arc<UnixListener>,
    paths: Vec<PathBuf>,
}

impl ControlSocket {
    /// Binds the socket of a run that needs one from its start. This precedes opening the run's
    /// files, so a run with a duplicate name truncates none.
    pub fn bind_if_configured(config: &ControlConfig) -> Result<Option<ControlSocket>> {
        let is_needed = config.name.is_some() || config.is_service;
        (is_needed.then(|| SocketDirectory::open_default()?.bind_socket(config.name.as_deref())))
            .transpose()
    }

    pub(super) fn get_listener(&self) -> Arc<UnixListener> {
        self.listener.clone()
    }

    /// Stores `exit_code` for a `wait` that arrives after the run has exited.
    pub(super) fn write_exit_code(&self, exit_code: u8) {
        for path in &self.paths {
            _ = fs::write(
                path.with_extension(EXIT_FILE_EXTENSION),
                exit_code.to_string(),
            );
        }
    }
}

impl Drop for ControlSocket {
    fn drop(&mut self) {
        self.paths.iter().for_each(|path| _ = fs::remove_file(path));
    }
}

pub struct SocketDirectory(RuntimeDirectory);

impl SocketDirectory {
    pub fn open_default() -> Result<SocketDirectory> {
        Ok(SocketDirectory(RuntimeDirectory::open_default()?))
    }

    /// `run` is a name or a process ID.
    fn get_socket_path(&self, run: &str) -> PathBuf {
        self.0.get_path().join(format!("{run}.{SOCKET_EXTENSION}"))
    }

    pub fn bind_socket(&self, name: Option<&str>) -> Result<ControlSocket> {
        let pid_path = self.get_socket_path(&platform::get_own_pid().to_string());
        let create_error = |path: &Path, error| FileError::new("create the socket", path, &error);
        // Under the lock, a socket that refuses connections is not one that is about to listen.
        let _lock = (self.0.lock_exclusively()).map_err(|error| create_error(&pid_path, error))?;
        self.remove_stale_files();
        let name_path = name.map(|name| self.get_socket_path(name));
        if let (Some(name), Some(path)) = (name, &name_path)
            && path.exists()
        {
            bail!("a run named {name} already exists; specify another --name");
        }
        let listener =
            UnixListener::bind(&pid_path).map_err(|error| create_error(&pid_path, error))?;
        if let Some(path) = &name_path {
            fs::hard_link(&pid_path, path).map_err(|error| create_error(path, error))?;
        }
        let paths: Vec<_> = name_path.into_iter().chain([pid_path]).collect();
        for path in &paths {
            _ = fs::remove_file(path.with_extension(EXIT_FILE_EXTENSION));
        }
        Ok(ControlSocket {
            listener: Arc::new(listener),
            paths,
        })
    }

    pub fn connect_to_run(&self, run: &str) -> io::Result<UnixStream> {
        UnixStream::connect(self.get_socket_path(run))
    }

    /// Returns the exit code of a run that was closed and exited within `EXIT_FILE_LIFETIME`.
    pub fn read_exit_code(&self, run: &str) -> Option<u8> {
        let path = self
            .get_socket_path(run)
            .with_extension(EXIT_FILE_EXTENSION);
        let text = fs::read_to_string(&path).ok()?;
        text.parse().ok().filter(|_| !is_exit_file_expired(&path))
    }

    /// Returns the process IDs of the runs that have a socket, in ascending order.
    pub fn list_runs(&self) -> Vec<Pid> {
        if let Ok(_lock) = self.0.lock_exclusively() {
            self.remove_stale_files();
        }
        let mut pids: Vec<Pid> = (self.list_files(SOCKET_EXTENSION))
            .filter_map(|path| path.file_stem()?.to_str()?.parse().ok())
            .collect();
        pids.sort_unstable();
        pids
    }

    fn list_files(&self, extension: &str) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.0.get_path())
            .into_iter()
            .flatten()
            .flatten();
        (entries.map(|entry| entry.path()))
            .filter(move |path| path.extension().is_some_and(|actual| actual == extension))
    }

    fn remove_stale_files(&self) {
        let sockets =
            (self.list_files(SOCKET_EXTENSION)).filter(|path| platform::is_socket_stale(path));
        let exit_files =
            (self.list_files(EXIT_FILE_EXTENSION)).filter(|path| is_exit_file_expired(path));
        sockets
            .chain(exit_files)
            .for_each(|path| _ = fs::remove_file(path));
    }
}

fn is_exit_file_expired(path: &Path) -> bool {
    (path.metadata().and_then(|metadata| metadata.modified()))
        .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > EXIT_FILE_LIFETIME))
}
