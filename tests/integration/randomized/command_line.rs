//! Converts a scenario to parun's arguments, its input list and the job script.

use std::fmt;

use super::scenario::{ExecutorKind, InputShape, InputSource, Scenario, get_input_index};

impl Scenario {
    pub fn build_arguments(&self) -> Vec<String> {
        let mut arguments = vec![format!("--shell={}", self.shell)];
        arguments.extend(self.neutral_options.iter().map(|&option| option.into()));
        arguments.extend(self.flags.iter().flat_map(|flag| self.expand_flag(flag)));
        arguments.extend(self.build_limit_options());
        arguments.extend(match self.input_shape {
            InputShape::Single => vec![],
            InputShape::Columns => vec!["--colsep=,".into()],
            InputShape::Csv => vec!["--csv".into()],
            InputShape::Batches(size) => vec![format!("-n{size}")],
            InputShape::Fill => vec!["-X".into()],
            InputShape::Blocks(size) => vec!["--pipe".into(), format!("-n{size}")],
        });
        arguments.extend(match self.source {
            InputSource::Arguments => None,
            InputSource::Stdin => Some("--arg-file=-".into()),
            InputSource::File => Some("--arg-file=list".into()),
        });
        let (code, placeholder) = (
            format!(". ./job.sh; run_job {}", self.get_input_placeholder()),
            self.get_input_placeholder(),
        );
        let command = match self.executor {
            ExecutorKind::Program => vec!["sh", "program", placeholder],
            ExecutorKind::Shell => vec!["-s", &code],
            ExecutorKind::Commands => vec!["--commands"],
            ExecutorKind::Worker if self.shell == "sh" => vec!["--worker", "sh", "worker"],
            ExecutorKind::Worker => vec!["--worker", "-s", ". ./job.sh; serve_requests"],
        };
        arguments.extend(
            command
                .iter()
                .filter(|word| !word.is_empty())
                .map(|&word| word.into()),
        );
        if self.source == InputSource::Arguments {
            arguments.push(":::".into());
            arguments.extend(self.build_records());
        }
        arguments
    }

    fn expand_flag(&self, flag: &str) -> Vec<String> {
        let name = if self.uses_job_number_as_file_name() {
            "{#}"
        } else {
            "{1}"
        };
        match flag {
            "--events" => vec!["--events=events".into()],
            "--resume" => vec!["--resume=journal".into()],
            "--save" => vec![format!("--save=saved/{name}")],
            "--log" => vec![format!("--log=logs/{name}")],
            "--then" => vec!["--then=cat".into()],
            "--stdin" => vec![format!("--stdin={}", self.get_input_placeholder())],
            "--setup" => vec![
                "--setup=echo $HOST$PARUN_SLOT >>setups".into(),
                "--teardown=echo $HOST$PARUN_SLOT >>teardowns".into(),
            ],
            "--ssh" => {
                let hosts = ["a", "a,:", "a,b"][self.inputs.len() % 3];
                vec!["--ssh-command=sh client".into(), format!("--ssh={hosts}")]
            }
            _ => vec![flag.into()],
        }
    }

    fn build_limit_options(&self) -> Vec<String> {
        let retry_count = (self.retry_count > 0).then(|| format!("--retries={}", self.retry_count));
        let delay = (self.retry_count > 1).then(|| "--retry-delay=2ms".into());
        let timeout = self.timeout_ms.map(|ms| format!("--timeout={ms}ms"));
        let halt = self.halt.map(|halt| {
            let when = if halt.is_immediate { "now" } else { "soon" };
            let condition = if halt.counts_successes {
                "success"
            } else {
                "fail"
            };
            format!("--halt={when},{condition}={}", halt.count)
        });
        // A shell can lose a SIGTERM while it forks. SIGKILL must then follow quickly, but it must
        // not interrupt a teardown.
        let requires_long_grace = self.has_flag("--setup") && !self.has_hanging_job();
        let grace = if requires_long_grace { "20s" } else { "20ms" };
        let grace = Some(format!("--grace={grace}"));
        [retry_count, delay, timeout, halt, grace]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Returns the placeholder for a job's inputs.
    fn get_input_placeholder(&self) -> &'static str {
        match self.input_shape {
            InputShape::Blocks(_) => "",
            InputShape::Columns => "{1}",
            InputShape::Csv => "{name}",
            _ => "{}",
        }
    }

    fn uses_job_number_as_file_name(&self) -> bool {
        self.is_pipe_mode() || self.executor == ExecutorKind::Commands
    }

    /// Returns the `--save` and `--log` file name of the job whose first input is `key`.
    pub fn format_file_name(&self, key: &str) -> String {
        match self.uses_job_number_as_file_name() {
            true => (get_input_index(key) / self.get_inputs_per_job() + 1).to_string(),
            false => key.into(),
        }
    }

    fn build_records(&self) -> impl Iterator<Item = String> {
        self.inputs
            .iter()
            .map(|input| match (self.executor, self.input_shape) {
                (ExecutorKind::Commands, _) => format!(". ./job.sh; run_job {input}"),
                (_, InputShape::Columns | InputShape::Csv) => format!("{input},more"),
                _ => input.clone(),
            })
    }

    pub fn format_input_list(&self) -> String {
        let header = (self.input_shape == InputShape::Csv).then(|| "name,other".into());
        header
            .into_iter()
            .chain(self.build_records())
            .map(|record| record + "\n")
            .collect()
    }

    /// Returns `job.sh`, preceded by the assignments of its parameters.
    pub fn build_job_script(&self) -> String {
        let reads_stdin = self.is_pipe_mode()
            || self.has_flag("--stdin") && self.executor != ExecutorKind::Commands;
        let (is_worker, (line_count, line_width)) = (
            self.executor == ExecutorKind::Worker,
            self.large_output_size,
        );
        let (awaits_output, code) = (self.awaits_output(), include_str!("job.sh"));
        format!(
            "reads_stdin={reads_stdin} is_worker={is_worker} awaits_output={awaits_output} line_count={line_count} line_width={line_width}\n{code}"
        )
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, list) = (
            shell_words::join(self.build_arguments()),
            self.format_input_list(),
        );
        write!(
            f,
            "parun {line}\n  list: {list:?}\n  signals: {:?}",
            self.signals
        )
    }
}
