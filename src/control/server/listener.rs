//! Opens the control socket, accepts clients, and closes it when the run exits.

use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::{Condvar, Mutex};

use super::commands::CommandExecutor;
use super::streaming::{CLIENT_POLL_INTERVAL, is_client_disconnected};
use crate::config::ControlCommand;
use crate::control::protocol::{Request, Response, read_message, write_message};
use crate::control::socket_directory::{ControlSocket, SocketDirectory};
use crate::platform;
use crate::util::clock;

/// A run without a name opens its socket at this time, so a shorter run pays nothing for it.
const SOCKET_DELAY: Duration = Duration::from_secs(1);

/// Further clients wait in the socket's backlog.
const MAX_CLIENT_COUNT: usize = 256;

/// The max time between two reads of a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// How long the exit of a finished run waits for clients to read their responses.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct ControlServer {
    executor: CommandExecutor,
    state: Mutex<ServerState>,
    state_changed: Condvar,
}

#[derive(Default)]
struct ServerState {
    has_tried_to_open: bool,
    socket: Option<ControlSocket>,
    client_count: usize,
    /// The clients that have sent their request and await a response.
    pending_request_count: usize,
    has_received_close: bool,
    exit_code: Option<u8>,
}

impl ControlServer {
    pub fn new(executor: CommandExecutor, socket: Option<ControlSocket>) -> ControlServer {
        ControlServer {
            executor,
            state: Mutex::new(ServerState {
                has_tried_to_open: socket.is_some(),
                socket,
                ..ServerState::default()
            }),
            state_changed: Condvar::new(),
        }
    }

    /// Opens the socket in the background once `SOCKET_DELAY` has passed, and otherwise returns the
    /// time until then. The run continues without a socket if that fails.
    pub fn open_socket_after_delay(&'static self) -> Option<Duration> {
        let remaining_time = SOCKET_DELAY.checked_sub(clock::get_elapsed_time());
        if remaining_time.is_none()
            && !std::mem::replace(&mut self.state.lock().has_tried_to_open, true)
        {
            _ = std::thread::Builder::new().spawn(|| self.bind_and_accept_clients());
        }
        remaining_time
    }

    /// Serves the socket that `new` received, if any.
    pub fn start_accepting_clients(&'static self) -> std::io::Result<()> {
        let Some(listener) = self
            .state
            .lock()
            .socket
            .as_ref()
            .map(ControlSocket::get_listener)
        else {
            return Ok(());
        };
        std::thread::Builder::new()
            .spawn(move || self.accept_clients(&listener))
            .map(drop)
    }

    fn bind_and_accept_clients(&'static self) {
        match SocketDirectory::open_default().and_then(|directory| directory.bind_socket(None)) {
            Ok(socket) => {
                let listener = socket.get_listener();
                self.update_state(|state| {
                    state.socket = state.exit_code.is_none().then_some(socket)
                });
                self.accept_clients(&listener);
            }
            Err(error) => log::debug!("no control socket: {error:#}"),
        }
    }

    pub fn remove_socket(&self) {
        self.state.lock().socket = None;
    }

    /// Removes the socket, and sends `exit_code` to the clients that wait for it.
    pub fn finish_run(&self, exit_code: u8, is_interrupted: bool) {
        let mut state = self.state.lock();
        // `close` allows the run to exit before the `wait` that follows it can connect.
        if let Some(socket) = state.socket.take()
            && state.has_received_close
        {
            socket.write_exit_code(exit_code);
        }
        state.exit_code = Some(exit_code);
        if state.client_count == 0 {
            return;
        }
        self.executor.disconnect_subscribers();
        self.state_changed.notify_all();
        let timeout = if is_interrupted {
            CLIENT_POLL_INTERVAL
        } else {
            RESPONSE_TIMEOUT
        };
        // A client that connected just now has not sent its request yet.
        (self.state_changed).wait_while_for(
            &mut state,
            |state| state.client_count > 0,
            CLIENT_POLL_INTERVAL,
        );
        (self.state_changed).wait_while_for(
            &mut state,
            |state| state.pending_request_count > 0,
            timeout,
        );
    }

    fn update_state(&self, update: impl FnOnce(&mut ServerState)) {
        update(&mut self.state.lock());
        self.state_changed.notify_all();
    }

    fn accept_clients(&'static self, listener: &UnixListener) {
        loop {
            (self.state_changed).wait_while(&mut self.state.lock(), |state| {
                state.client_count >= MAX_CLIENT_COUNT
            });
            let Ok((client, _)) = listener.accept() else {
                // File descriptors or memory are exhausted.
                std::thread::sleep(CLIENT_POLL_INTERVAL);
                continue;
            };
            self.update_state(|state| state.client_count += 1);
            let client_guard = std::mem::DropGuard::new((), |()| {
                self.update_state(|state| state.client_count -= 1)
            });
            _ = std::thread::Builder::new().spawn(move || {
                self.serve_client(&client);
                drop(client_guard);
            });
        }
    }

    fn serve_client(&self, client: &UnixStream) {
        let request = read_request(client);
        self.update_state(|state| {
            state.pending_request_count += 1;
            state.has_received_close |=
                (request.as_ref()).is_ok_and(|request| request.command == ControlCommand::Close);
        });
        let response = request.and_then(|request| match request.command {
            ControlCommand::Wait => self.wait_for_exit_code(client),
            _ => self.executor.execute_request(request, client),
        });
        let response = response.unwrap_or_else(|error| Response::Error {
            message: format!("{error:#}"),
        });
        _ = write_message(client, &response);
        self.update_state(|state| state.pending_request_count -= 1);
    }

    fn wait_for_exit_code(&self, client: &UnixStream) -> Result<Response> {
        let mut state = self.state.lock();
        loop {
            if let Some(status) = state.exit_code {
                return Ok(Response::Exit {
                    status,
                    error: None,
                });
            }
            ensure!(!is_client_disconnected(client), "the client disconnected");
            self.state_changed
                .wait_for(&mut state, CLIENT_POLL_INTERVAL);
        }
    }
}

fn read_request(client: &UnixStream) -> Result<Request> {
    let peer_user_id = platform::get_peer_user_id(client.as_fd())?;
    ensure!(
        peer_user_id == rustix::process::geteuid().as_raw(),
        "the run belongs to another user"
    );
    client.set_read_timeout(Some(REQUEST_TIMEOUT))?;
    read_message(BufReader::new(client))
        .context("invalid request")?
        .context("missing request")
}
