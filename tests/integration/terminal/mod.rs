//! Behavior on a terminal.

mod confirmation;
mod display;
mod fixtures;
mod foreground;
mod tty_option;
mod views;
