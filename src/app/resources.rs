//! Opens the inputs and files of a run. This precedes the blocking of signals, so a signal still
//! terminates parun immediately, even while it waits for the reader of a FIFO.

use std::fs::File;

use anyhow::{Result, ensure};

use super::command_identity::compute_command_identity;
use super::then::ThenCommand;
use crate::config::{Concurrency, Config, Inputs, OutputFiles, SchedulingPolicy, ShellCode, Task};
use crate::exec::ExecutionPlan;
use crate::input::{self, BatchContext, HostNames, InputReader};
use crate::journal::{Journal, JournalReader};
use crate::platform::Jobserver;
use crate::remote::Cluster;
use crate::report::{EventLog, JobLog};
use crate::runner::{
    AddedInputPolicy, FailedList, JobPreparer, LocalResources, PathChecker, ResourceResolver,
    measure_local_resources, open_confirmation_tty,
};
use crate::runtime_pool::get_cpu_count;
use crate::terminal::Tty;

/// Extends a component's lifetime to that of the process. Threads then share it without reference
/// counts, and parun exits without running destructors.
pub fn leak_component<T>(component: T) -> &'static T {
    Box::leak(Box::new(component))
}

/// The machines of a run.
pub struct NodeResources {
    /// `None` if no job runs on this machine.
    pub local: Option<LocalResources>,
    pub cluster: Option<&'static Cluster>,
    /// An estimate if there are remote nodes.
    pub slot_count: usize,
}

impl NodeResources {
    /// Must precede opening any file: make may have closed the jobserver's file descriptors, and a
    /// new file could take their numbers.
    pub fn open_nodes(config: &Config) -> Result<NodeResources> {
        let uses_jobserver = config.concurrency == Concurrency::Auto && config.remote.is_none();
        let jobserver = uses_jobserver.then(Jobserver::open_inherited).flatten();
        ensure!(
            !config.task.is_foreground || Tty::open_controlling().is_ok(),
            "--tty requires a controlling terminal, but /dev/tty cannot be opened; omit --tty"
        );
        let cluster = (config.remote.as_ref()).map(|remote| Cluster::new(config, remote));
        let cluster = cluster.transpose()?.map(leak_component);
        let local_concurrency =
            cluster.map_or(Some(config.concurrency), Cluster::get_local_concurrency);
        let local = match local_concurrency {
            Some(concurrency) => Some(LocalResources {
                plan: ExecutionPlan::new(config.task.clone())?,
                concurrency,
                min_free_bytes: config.policy.min_free_bytes,
                total_resources: (!config.policy.resources.is_empty())
                    .then(measure_local_resources),
                jobserver,
            }),
            None => None,
        };
        let slot_count = cluster.map_or_else(
            || config.concurrency.resolve_slot_count(get_cpu_count),
            Cluster::estimate_slot_count,
        );
        Ok(NodeResources {
            local,
            cluster,
            slot_count,
        })
    }
}

/// The inputs of a run, and the properties of them that `JobPreparer` requires.
pub struct InputResources {
    pub reader: InputReader,
    pub is_batched: bool,
    added_input_policy: AddedInputPolicy,
    path_checker: Option<PathChecker>,
}

impl InputResources {
    /// Fails if the inputs are known, and `path_checker` finds a conflict.
    pub fn open_inputs(
        inputs: Inputs,
        task: &Task,
        slot_count: usize,
        each_host_names: Option<HostNames>,
        path_checker: Option<PathChecker>,
        failed_list: Option<&'static FailedList>,
    ) -> Result<InputResources> {
        Ok(InputResources {
            is_batched: inputs.is_batched(),
            added_input_policy: AddedInputPolicy::from_inputs(&inputs),
            reader: {
                let mut reader = input::open_inputs(inputs, BatchContext { task, slot_count })?;
                if let Some(host_names) = each_host_names {
                    reader = input::repeat_on_each_host(reader, host_names);
                }
                if let Some(failed_list) = failed_list {
                    reader = failed_list.attach_to_reader(reader);
                }
                match &path_checker {
                    Some(path_checker) => path_checker.attach_to_reader(reader)?,
                    None => reader,
                }
            },
            path_checker,
        })
    }

    pub fn create_preparer(
        &mut self,
        output_files: &'static OutputFiles,
        journal_reader: Option<JournalReader>,
        policy: &SchedulingPolicy,
        has_remote_nodes: bool,
    ) -> JobPreparer {
        JobPreparer::new(
            output_files,
            journal_reader,
            self.is_batched,
            self.added_input_policy.clone(),
            ResourceResolver::new(&policy.resources, has_remote_nodes),
            policy.largest_first,
            self.path_checker.take(),
        )
    }
}

/// The files that options name or imply.
pub struct FileResources {
    pub confirmation_tty: Option<Tty>,
    pub then_command: Option<ThenCommand>,
    /// Receives the stdout of all jobs for `then_command`.
    pub collected_stdout: Option<File>,
    pub journal: Option<Journal>,
    pub journal_reader: Option<JournalReader>,
    pub event_log: Option<EventLog>,
    pub job_log: Option<JobLog>,
}

impl FileResources {
    pub fn open_files(
        output_files: &'static OutputFiles,
        task: &'static Task,
        needs_confirmation: bool,
        then_code: Option<ShellCode>,
    ) -> Result<FileResources> {
        let confirmation_tty = needs_confirmation.then(open_confirmation_tty).transpose()?;
        let (then_command, collected_stdout) = then_code.map(ThenCommand::new).transpose()?.unzip();
        let journal = output_files.resume.as_ref().map(|resume| {
            Journal::open_for_append(resume, &compute_command_identity(resume, task))
        });
        let (journal, journal_reader) = journal.transpose()?.unzip();
        let event_log = output_files.events.as_deref().map(EventLog::open_path);
        let job_log = (output_files.job_log.as_ref()).map(|config| JobLog::open_log(config, task));
        Ok(FileResources {
            confirmation_tty,
            then_command,
            collected_stdout,
            journal,
            journal_reader,
            event_log: event_log.transpose()?,
            job_log: job_log.transpose()?,
        })
    }
}
