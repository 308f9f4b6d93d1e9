//! Constructs the components of a run in dependency order, and starts its threads.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use super::exit_status::RunResult;
use super::resources::{FileResources, InputResources, NodeResources, leak_component};
use super::shutdown::Shutdown;
use crate::config::{Config, LOCAL_HOST_NAME};
use crate::control::{
    CommandExecutor, ControlServer, ControlSocket, RunHandle, RunNodes, SignalThread,
};
use crate::event::{SlotMessage, SlotMessageSink, Stream};
use crate::foreground::ForegroundArbiter;
use crate::interrupt::{InterruptHandler, InterruptPolicy};
use crate::journal::JournalReader;
use crate::output::Output;
use crate::process;
use crate::remote::{Cluster, ClusterContext};
use crate::report::{ProgressDisplay, Reporter, StatusThread};
use crate::runner::{
    AttemptContext, Confirmation, ErrorHandler, ExternalInputs, FailedList, JobMonitor,
    JobSubmitter, LocalNode, PathChecker, Sinks, SlotFactory, TargetList, WorkerReplies,
    start_reading_inputs,
};
use crate::runtime_pool::RuntimePool;
use crate::scheduler::{Dispatcher, Scheduler};
use crate::signals::{self, SignalReceiver};
use crate::terminal::Terminal;
use crate::util::backpressure;
use crate::util::escape::format_io_error;

pub fn run_jobs(mut config: Config) -> Result<RunResult> {
    config.task.late_output = config.derive_late_output_policy();
    config.task.measures_usage = config.reports_resource_usage();
    config.task.unbuffers_python = config.shows_live_stdout(io::stdout().is_terminal())
        && std::env::var_os("PYTHONUNBUFFERED").is_none();
    let nodes = NodeResources::open_nodes(&config)?;
    let control_socket = ControlSocket::bind_if_configured(&config.control)?;
    let path_checker = PathChecker::from_config(&config)?;
    let job_files = path_checker.as_ref().map(PathChecker::get_job_files);
    let task = leak_component(config.task);
    let policy = leak_component(config.policy);
    let display = leak_component(config.display);
    let output_files = leak_component(config.output_files);
    let each_host_names = nodes.cluster.and_then(Cluster::get_each_host_names);
    let failed_list = (output_files.failed_list.as_ref())
        .map(|list| FailedList::open_list(list, &config.inputs).map(leak_component))
        .transpose()?;
    let mut inputs = InputResources::open_inputs(
        config.inputs,
        task,
        nodes.slot_count,
        each_host_names.clone(),
        path_checker,
        failed_list,
    )?;
    let mut files = FileResources::open_files(output_files, task, config.confirm, config.then)?;
    let target_list = (files.collected_stdout)
        .take_if(|_| !output_files.targets.paths.is_empty())
        .zip(job_files.clone())
        .map(|(file, job_files)| TargetList::new(file, job_files));
    let (total, is_input_streamed) = (inputs.reader.get_job_count(), inputs.reader.may_block());

    let signal_receiver = SignalReceiver::block_handled_signals().map_err(create_startup_error)?;
    process::start_orphan_reaper().map_err(create_startup_error)?;
    if policy.timeout.is_some() {
        backpressure::enable_measurement();
    }
    let (runtime_pool, main_runtime) = RuntimePool::new().map_err(create_startup_error)?;
    let runtime_pool = leak_component(runtime_pool);
    let terminal = leak_component(Terminal::new(display.color));
    let status_thread = leak_component(StatusThread::default());
    let reporter = leak_component(Reporter::new(terminal, display.message_level));
    let scheduler = Scheduler::new(policy.clone(), task.grace_period, total);
    let dispatcher = leak_component(Dispatcher::new(scheduler, signals::wake_signal_thread));
    let error_handler = leak_component(ErrorHandler::new(dispatcher, reporter, status_thread));
    let output = leak_component(Output::new(display, terminal, files.collected_stdout));
    let sinks = leak_component(Sinks {
        output_files,
        reporter,
        error_handler,
        job_files,
        monitor: JobMonitor::default(),
        journal: files.journal,
        worker_replies: task.is_worker.then(WorkerReplies::default),
        event_log: files.event_log,
        job_log: files.job_log,
        failed_list,
        statistics: display.stats.then(Mutex::default),
        is_batched: inputs.is_batched,
        max_attempt_count: policy.retries.saturating_add(1),
    });
    let message_sink = create_message_sink(output, sinks);
    if let Some(journal_reader) = &files.journal_reader {
        report_journal_corruption(journal_reader, terminal, reporter);
    }
    let preparer = inputs.create_preparer(
        output_files,
        files.journal_reader,
        policy,
        nodes.cluster.is_some(),
    );
    let preparer = (preparer
        .with_target_list(target_list)
        .with_failed_list(failed_list))
    .with_label_template(display.label.as_ref());
    let submitter = JobSubmitter::new(dispatcher, output, sinks, error_handler, preparer);
    let submitter = leak_component(submitter);
    let is_service = config.control.is_service;
    let external_inputs = leak_component(ExternalInputs::new(
        dispatcher,
        submitter,
        reporter,
        is_input_streamed,
        is_service,
    ));
    let interrupt_policy = InterruptPolicy::new(task, policy.drain);
    let interrupt_handler = InterruptHandler::new(
        dispatcher,
        terminal,
        reporter,
        status_thread,
        interrupt_policy,
    );
    let interrupt_handler = leak_component(interrupt_handler);
    let arbiter = ForegroundArbiter::new(
        dispatcher,
        terminal,
        reporter,
        status_thread,
        interrupt_handler,
        display.is_detached,
    );
    let arbiter = leak_component(arbiter);
    let confirmation = files.confirmation_tty.map(|tty| {
        let confirmation = Confirmation::new(
            tty,
            task,
            dispatcher,
            terminal,
            output,
            error_handler,
            arbiter,
        );
        leak_component(confirmation)
    });
    let trace_terminal = (display.trace && confirmation.is_none()).then_some(terminal);
    let context = AttemptContext::new(
        task,
        policy,
        dispatcher,
        output,
        sinks,
        submitter,
        trace_terminal,
    );
    let slot_factory = SlotFactory::new(
        dispatcher,
        runtime_pool,
        leak_component(context.with_arbiter(arbiter)),
        confirmation,
    );
    let signal_thread = SignalThread::new(dispatcher, status_thread, interrupt_handler, arbiter);
    let signal_thread = leak_component(signal_thread);

    if let Some(then_command) = &files.then_command {
        then_command.check_syntax(task, message_sink.clone())?;
    }
    if let Some(event_log) = &sinks.event_log {
        event_log.write_run_started(total)?;
    }
    start_reading_inputs(
        inputs.reader,
        submitter,
        dispatcher,
        sinks.journal.is_some() || !output_files.targets.paths.is_empty(),
    )
    .map_err(create_startup_error)?;

    let local_node = nodes.local.map(|resources| {
        LocalNode::register_node(
            resources,
            dispatcher,
            slot_factory,
            sinks,
            message_sink.clone(),
        )
    });
    let local_node = local_node.transpose().map_err(create_startup_error)?;
    let run_nodes = RunNodes {
        local_node: local_node.as_ref().map(LocalNode::get_id),
        token_pool: local_node.as_ref().and_then(LocalNode::get_token_pool),
        cluster: nodes.cluster,
    };
    let run_handle = leak_component(RunHandle::new(dispatcher, terminal, arbiter, run_nodes));
    let executor = CommandExecutor::new(
        config.control.name.clone(),
        run_handle,
        dispatcher,
        output,
        &sinks.monitor,
        external_inputs,
    );
    let control_server = leak_component(ControlServer::new(executor, control_socket));
    let start_threads = move || {
        let output_reader = Box::new(|job_number| sinks.monitor.copy_recent_output(job_number));
        if let Some(mut progress) =
            ProgressDisplay::new(terminal, display, task.capture, output_reader)
        {
            let take_snapshot = || dispatcher.read_scheduler(Scheduler::take_snapshot);
            status_thread.start_redrawing(move || progress.redraw_progress(take_snapshot));
        }
        (signal_thread.spawn_thread(signal_receiver, run_handle, control_server))
            .map_err(create_startup_error)
    };
    // A single job starts before these threads. Several jobs could exhaust the process limit first.
    let counts = dispatcher.read_scheduler(|scheduler, _| scheduler.get_counts());
    let deferred_start = match counts.total {
        Some(1) => Some(start_threads),
        _ => start_threads().map(|()| None)?,
    };
    if let Some(local_node) = &local_node {
        if each_host_names.is_some() {
            dispatcher.update_scheduler(|scheduler, _| {
                scheduler.assign_host(local_node.get_id(), LOCAL_HOST_NAME.into());
            });
        }
        local_node.enable_slots();
    }
    control_server
        .start_accepting_clients()
        .map_err(create_startup_error)?;
    if let Some(cluster) = nodes.cluster {
        cluster.connect_hosts(ClusterContext {
            dispatcher,
            runtime_pool,
            slot_factory,
            reporter,
            error_handler,
            message_sink: message_sink.clone(),
        })?;
    }

    let shutdown = Shutdown {
        display,
        dispatcher,
        terminal,
        status_thread,
        output,
        sinks,
        interrupt_handler,
    };
    Ok(main_runtime.run_until(async {
        if let Some(start_threads) = deferred_start {
            tokio::task::yield_now().await;
            error_handler.abort_on_error(start_threads());
        }
        tokio::task::spawn_local(async {
            error_handler.abort_on_error(output.run_flush_loop().await);
        });
        dispatcher.wait_until_run_finished().await;
        drop(local_node);
        external_inputs.reject_inputs();
        if is_input_streamed {
            signal_thread.wait_for_pending_signals();
        }
        shutdown.transfer_late_pipes().await;
        let (mut result, counts) = shutdown.summarize_run();
        if let Some(then_command) = files.then_command {
            let run_command =
                then_command.run_command(task, dispatcher, interrupt_handler, message_sink);
            result = shutdown.run_then_command(run_command, result, counts).await;
        }
        let result = dispatcher.read_scheduler(|scheduler, _| {
            result.resolve_failures(
                config.exit_code_policy,
                counts,
                scheduler.get_halt_trigger(),
            )
        });
        let result = shutdown.finish_run(result, counts, config.unread_stdin_hint);
        let exit_code = result
            .to_exit_status(config.exit_code_policy)
            .to_shell_code();
        control_server.finish_run(exit_code, interrupt_handler.get_first_signal().is_some());
        result
    }))
}

fn report_journal_corruption(reader: &JournalReader, terminal: &Terminal, reporter: &Reporter) {
    if let Some(warning) = reader.describe_corruption() {
        reporter.print_warning(warning);
    }
    // An incomplete record is a normal result of SIGKILL.
    if let byte_count @ 1.. = reader.get_incomplete_byte_count()
        && terminal.is_terminal(Stream::Stderr)
    {
        reporter.print_warning(format_args!(
            "discarded an incomplete journal record of {byte_count} bytes; its job runs again"
        ));
    }
}

fn create_message_sink(output: &'static Output, sinks: &'static Sinks) -> SlotMessageSink {
    let (reporter, error_handler) = (sinks.reporter, sinks.error_handler);
    Arc::new(|message| match message {
        SlotMessage::Output { source, lines } => {
            error_handler.abort_on_error(output.write_slot_output(&source, &lines));
        }
        SlotMessage::WorkerMisaligned { host, pid } => sinks.invalidate_worker_replies((host, pid)),
        SlotMessage::LateOutput(source, bytes) => {
            error_handler.abort_on_error(output.write_late_output(source, &bytes));
        }
        SlotMessage::Warning(message) => reporter.print_warning(message),
        SlotMessage::Error(error) => _ = error_handler.report_error(error),
    })
}

fn create_startup_error(error: io::Error) -> anyhow::Error {
    anyhow!("cannot start: {}; see ulimit -a", format_io_error(&error))
}
