//! The dashboard's event loop: polls the run's status, and converts keys to commands.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::connection::RunClient;
use super::dashboard_view::{DashboardView, JobLoad, Prompt};
use super::output_pane::OutputPane;
use crate::config::ControlCommand;
use crate::control::protocol::JobState;
use crate::job::JobNumber;
use crate::platform::{self, GroupUsage, Pid};
use crate::util::json_bytes::JsonBytes;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const STATUS_INTERVAL: Duration = Duration::from_millis(500);
const SCROLL_STEP: usize = 5;

struct Dashboard<'a> {
    client: RunClient<'a>,
    view: DashboardView,
    /// The job and attempt of `view.output_pane`.
    followed_attempt: Option<(JobNumber, u32)>,
    last_refresh: Instant,
    last_usage_sample: Option<(Instant, HashMap<Pid, GroupUsage>)>,
}

pub fn run_dashboard(client: RunClient) -> Result<()> {
    let status = client.fetch_status()?;
    // The process ID keeps the dashboard from attaching to a later run of the same name.
    let pid_text = status.pid.to_string();
    let mut dashboard = Dashboard {
        client: RunClient {
            run: &pid_text,
            connect_timeout: Duration::ZERO,
            ..client
        },
        view: DashboardView::new(status),
        followed_attempt: None,
        last_refresh: Instant::now(),
        last_usage_sample: None,
    };
    dashboard.sample_job_loads();
    let mut terminal = ratatui::try_init()?;
    let result = dashboard.run_event_loop(&mut terminal);
    ratatui::restore();
    result
}

impl Dashboard<'_> {
    fn run_event_loop(&mut self, terminal: &mut ratatui::DefaultTerminal) -> Result<()> {
        loop {
            if self.last_refresh.elapsed() >= STATUS_INTERVAL {
                self.refresh_status();
            }
            self.follow_selected_job();
            terminal.draw(|frame| self.view.render_frame(frame))?;
            if event::poll(REDRAW_INTERVAL)?
                && let Event::Key(key) = event::read()?
            {
                let is_interrupt =
                    (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL);
                if is_interrupt || (self.view.prompt.is_none() && key.code == KeyCode::Char('q')) {
                    return Ok(());
                }
                self.view.message = None;
                // A suspended run would execute the command later, when it continues.
                if let Some(command) = self.handle_key(key)
                    && self.view.is_connected
                {
                    let response = self.client.fetch_response(command);
                    self.view.message = response.err().map(|error| error.to_string());
                    self.refresh_status();
                }
            }
        }
    }

    fn refresh_status(&mut self) {
        self.view.is_connected = self
            .client
            .fetch_status()
            .map(|status| self.view.status = status)
            .is_ok();
        self.last_refresh = Instant::now();
        self.sample_job_loads();
    }

    fn sample_job_loads(&mut self) {
        if self
            .last_usage_sample
            .as_ref()
            .is_some_and(|(time, _)| time.elapsed() < STATUS_INTERVAL)
        {
            return;
        }
        let (now, usage_by_group) = (Instant::now(), platform::sample_group_usage());
        let local_jobs = self
            .view
            .status
            .jobs
            .iter()
            .filter(|job| job.host.is_none());
        self.view.job_loads = local_jobs
            .filter_map(|job| {
                let usage = usage_by_group.get(&job.pid?)?;
                let cpu_percentage =
                    self.last_usage_sample
                        .as_ref()
                        .and_then(|(time, previous)| {
                            let cpu_time = usage
                                .cpu_time
                                .saturating_sub(previous.get(&job.pid?)?.cpu_time);
                            Some(100.0 * cpu_time.div_duration_f64(now - *time))
                        });
                Some((
                    job.job,
                    JobLoad {
                        cpu_percentage,
                        resident_bytes: usage.resident_bytes,
                    },
                ))
            })
            .collect();
        self.last_usage_sample = Some((now, usage_by_group));
    }

    fn follow_selected_job(&mut self) {
        let selected_attempt = self
            .view
            .get_selected_job()
            .map(|job| (job.job, job.attempt));
        if selected_attempt != self.followed_attempt {
            self.followed_attempt = selected_attempt;
            self.view.scroll_offset = 0;
            self.view.output_pane = selected_attempt
                .and_then(|(job, _)| OutputPane::follow_job(&self.client, job).ok());
        }
    }

    /// Updates the view, and returns the command that `key` stands for.
    fn handle_key(&mut self, key: KeyEvent) -> Option<ControlCommand> {
        let view = &mut self.view;
        if let Some(prompt) = view.prompt.take() {
            return handle_prompt_key(view, prompt, key.code);
        }
        let selected_job = view.get_selected_job().map(|job| (job.job, job.state));
        let change_slots = |delta| {
            let count =
                NonZeroUsize::new(view.status.slots_per_node?.saturating_add_signed(delta))?;
            Some(ControlCommand::Jobs { count })
        };
        match (key.code, selected_job) {
            (KeyCode::Char('+' | '='), _) => return change_slots(1),
            (KeyCode::Char('-'), _) => return change_slots(-1),
            (KeyCode::Char('p'), _) if view.status.paused => return Some(ControlCommand::Resume),
            (KeyCode::Char('p'), _) => return Some(ControlCommand::Pause),
            (KeyCode::Char('c'), Some((job, _))) => {
                view.prompt = Some(Prompt::Confirm(
                    format!("cancel job {job}"),
                    ControlCommand::Cancel { job },
                ));
            }
            (KeyCode::Char('r'), Some((job, JobState::Running))) => {
                view.prompt = Some(Prompt::Confirm(
                    format!("restart job {job}"),
                    ControlCommand::Restart { job },
                ));
            }
            (KeyCode::Char('r'), Some((job, _))) => return Some(ControlCommand::Restart { job }),
            (KeyCode::Char('x'), _) => {
                view.prompt = Some(Prompt::Confirm(
                    "close the input".into(),
                    ControlCommand::Close,
                ))
            }
            (KeyCode::Char('a'), _) => view.prompt = Some(Prompt::AddInput(String::new())),
            (KeyCode::Up | KeyCode::Char('k'), _) => view.move_selection(-1),
            (KeyCode::Down | KeyCode::Char('j'), _) => view.move_selection(1),
            (KeyCode::PageUp | KeyCode::Char('u'), _) => view.scroll_offset += SCROLL_STEP,
            (KeyCode::PageDown | KeyCode::Char('d'), _) => {
                view.scroll_offset = view.scroll_offset.saturating_sub(SCROLL_STEP)
            }
            (KeyCode::End, _) => view.scroll_offset = 0,
            _ => {}
        }
        None
    }
}

fn handle_prompt_key(
    view: &mut DashboardView,
    prompt: Prompt,
    key: KeyCode,
) -> Option<ControlCommand> {
    let mut text = match prompt {
        Prompt::Confirm(_, command) => return (key == KeyCode::Char('y')).then_some(command),
        Prompt::AddInput(text) => text,
    };
    match key {
        KeyCode::Enter if !text.is_empty() => {
            return Some(ControlCommand::Add {
                inputs: vec![JsonBytes(text.into())],
            });
        }
        KeyCode::Enter | KeyCode::Esc => return None,
        KeyCode::Backspace => _ = text.pop(),
        KeyCode::Char(character) => text.push(character),
        _ => {}
    }
    view.prompt = Some(Prompt::AddInput(text));
    None
}
