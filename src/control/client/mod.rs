//! `parun --ctl`: the client of the control socket.

mod commands;
mod connection;
mod dashboard;
mod dashboard_view;
mod output_pane;
mod status_text;

pub use self::commands::execute_control_action;
