//! Draws the dashboard: a header, the job table, the selected job's output and a line of keys.

use std::collections::HashMap;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table, TableState, Wrap};

use super::output_pane::OutputPane;
use super::status_text::{
    format_job_description, format_job_state, format_seconds, format_status_line,
};
use crate::config::ControlCommand;
use crate::control::protocol::{JobState, JobStatus, RunStatus};
use crate::job::JobNumber;
use crate::report::format_byte_count;

/// A narrower window has no CPU and memory columns.
const MIN_WIDTH_FOR_LOAD: u16 = 56;

/// The columns that word wrapping can leave unused in a row of the footer.
const WRAP_MARGIN: usize = 8;

const KEY_HELP: &str =
    "q quit  c cancel  r restart  p pause  +/- slots  a add  x close  u/d scroll";

pub struct DashboardView {
    pub status: RunStatus,
    pub is_connected: bool,
    pub job_loads: HashMap<JobNumber, JobLoad>,
    pub output_pane: Option<OutputPane>,
    /// The number of output rows below the pane.
    pub scroll_offset: usize,
    pub prompt: Option<Prompt>,
    /// The error of the last command.
    pub message: Option<String>,
    /// `None` follows the first running job, until the user moves the selection.
    selected_job: Option<JobNumber>,
    table_state: TableState,
}

pub struct JobLoad {
    pub cpu_percentage: Option<f64>,
    pub resident_bytes: u64,
}

pub enum Prompt {
    /// A description of the command, and the command.
    Confirm(String, ControlCommand),
    AddInput(String),
}

impl DashboardView {
    pub fn new(status: RunStatus) -> DashboardView {
        DashboardView {
            status,
            is_connected: true,
            job_loads: HashMap::new(),
            output_pane: None,
            scroll_offset: 0,
            prompt: None,
            message: None,
            selected_job: None,
            table_state: TableState::default(),
        }
    }

    fn find_selected_index(&self) -> Option<usize> {
        let jobs = &self.status.jobs;
        let index = jobs.iter().position(|job| match self.selected_job {
            Some(job_number) => job.job >= job_number,
            None => job.state == JobState::Running,
        });
        index.or(jobs.len().checked_sub(1))
    }

    pub fn get_selected_job(&self) -> Option<&JobStatus> {
        self.status.jobs.get(self.find_selected_index()?)
    }

    pub fn move_selection(&mut self, row_delta: isize) {
        let jobs = &self.status.jobs;
        self.selected_job = (self.find_selected_index())
            .map(|index| jobs[index.saturating_add_signed(row_delta).min(jobs.len() - 1)].job);
    }

    pub fn render_frame(&mut self, frame: &mut Frame) {
        let table_height = (self.status.jobs.len() + 1).min(usize::from(frame.area().height / 2));
        let footer_height =
            compute_wrapped_height(self.format_footer().width(), frame.area().width.into());
        let [header_area, table_area, output_area, footer_area] = Layout::vertical([
            Constraint::Length(2),
            Constraint::Length(table_height as u16),
            Constraint::Fill(1),
            Constraint::Length(footer_height as u16),
        ])
        .areas(frame.area());
        let run_name = self
            .status
            .name
            .clone()
            .unwrap_or_else(|| self.status.pid.to_string());
        let title = Line::from_iter([
            run_name.bold(),
            "  ".into(),
            self.status.command.as_str().dim(),
        ]);
        frame.render_widget(
            Text::from_iter([title, format_status_line(&self.status).into()]),
            header_area,
        );
        self.render_job_table(frame, table_area);
        self.render_output(frame, output_area);
        let footer = Paragraph::new(self.format_footer()).wrap(Wrap { trim: true });
        frame.render_widget(footer, footer_area);
    }

    fn render_job_table(&mut self, frame: &mut Frame, area: Rect) {
        let number_width = self
            .status
            .jobs
            .last()
            .map_or(0, |job| job.job.to_string().len())
            .max(3);
        let load_columns = if area.width >= MIN_WIDTH_FOR_LOAD {
            0..0
        } else {
            3..5
        };
        let mut columns = vec![
            ("JOB", Constraint::Length(number_width as u16)),
            ("STATE", Constraint::Length(9)),
            ("TIME", Constraint::Length(6)),
            ("CPU", Constraint::Length(5)),
            ("MEMORY", Constraint::Length(6)),
            ("INPUT", Constraint::Fill(1)),
        ];
        columns.drain(load_columns.clone());
        let (titles, widths): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let rows = self.status.jobs.iter().map(|job| {
            let mut cells = build_job_cells(job, self.job_loads.get(&job.job));
            cells.drain(load_columns.clone());
            Row::new(cells)
        });
        let table = Table::new(rows, widths)
            .header(Row::new(titles).bold())
            .row_highlight_style(Style::new().reversed());
        self.table_state.select(self.find_selected_index());
        frame.render_stateful_widget(table, area, &mut self.table_state);
    }

    fn render_output(&mut self, frame: &mut Frame, area: Rect) {
        let height = usize::from(area.height.saturating_sub(1));
        let rows = (self.output_pane.as_ref())
            .map(|pane| pane.format_last_rows(area.width.into(), height + self.scroll_offset))
            .unwrap_or_default();
        self.scroll_offset = rows.len().saturating_sub(height);
        let title = self.get_selected_job().map(|job| match self.scroll_offset {
            0 => format!("output of job {} ", job.job),
            row_count => format!("output of job {} ({row_count} more rows below) ", job.job),
        });
        let block = Block::new()
            .borders(Borders::TOP)
            .title(title.unwrap_or_default());
        frame.render_widget(Paragraph::new(Text::from_iter(rows)).block(block), area);
    }

    fn format_footer(&self) -> Line<'_> {
        match (&self.prompt, &self.message) {
            (Some(Prompt::Confirm(description, _)), _) => format!("{description}? (y/n)").bold(),
            (Some(Prompt::AddInput(text)), _) => format!("add input: {text}_").bold(),
            _ if !self.is_connected => "the run has exited or is suspended; q quits".yellow(),
            (None, Some(message)) => message.as_str().red(),
            (None, None) => KEY_HELP.dim(),
        }
        .into()
    }
}

fn compute_wrapped_height(text_width: usize, window_width: usize) -> usize {
    match text_width <= window_width {
        true => 1,
        false => text_width.div_ceil(window_width.saturating_sub(WRAP_MARGIN).max(1)),
    }
}

fn build_job_cells(job: &JobStatus, load: Option<&JobLoad>) -> Vec<Cell<'static>> {
    let state_color = match job.state {
        JobState::Queued => Color::Reset,
        JobState::Running => Color::Cyan,
        JobState::Succeeded => Color::Green,
        JobState::Failed => Color::Red,
        JobState::Cancelled => Color::Yellow,
    };
    let cpu_text = load
        .and_then(|load| load.cpu_percentage)
        .map(|percentage| format!("{percentage:.0}%"));
    vec![
        job.job.to_string().into(),
        format_job_state(job.state).fg(state_color).into(),
        job.wall.map(format_seconds).unwrap_or_default().into(),
        cpu_text.unwrap_or_default().into(),
        load.map(|load| format_byte_count(load.resident_bytes))
            .unwrap_or_default()
            .into(),
        format_job_description(job).into(),
    ]
}
