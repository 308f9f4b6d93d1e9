//! The forwarder process: copies the pipes that have outlived a run to its stdout or stderr.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::resources::leak_component;
use crate::config::{DisplayConfig, FORWARDER_OPTION};
use crate::event::{SlotMessage, SlotMessageSink};
use crate::job::JobNumber;
use crate::output::Output;
use crate::platform;
use crate::process::{ForwarderConfig, PipeReader, spawn_late_reader, wait_for_late_readers};
use crate::runtime_pool::RuntimePool;
use crate::terminal::Terminal;

/// Returns when every pipe has reached end of file.
pub fn run_forwarder() -> Result<()> {
    platform::raise_descriptor_limit(u64::MAX);
    let config: ForwarderConfig = (postcard::from_bytes(&platform::read_and_close(0)?).ok())
        .with_context(|| format!("{FORWARDER_OPTION} is an internal option of parun"))?;
    let display = DisplayConfig {
        mode: config.style.mode,
        tag: config.style.tag,
        ..DisplayConfig::default()
    };
    let terminal = leak_component(Terminal::new(config.style.color));
    let output = leak_component(Output::new(&display, terminal, None));
    let message_sink: SlotMessageSink = Arc::new(|message| {
        if let SlotMessage::LateOutput(source, bytes) = message
            && (output.write_late_output(source, &bytes))
                .and_then(|()| output.flush_stdout())
                .is_err()
        {
            // The writers then receive SIGPIPE, as if they had written to the destination.
            std::process::exit(1);
        }
    });
    let (_, runtime) = RuntimePool::new()?;
    runtime.run_until(async {
        for (index, (fd, mut source)) in (0..).zip(config.pipes) {
            if !source.is_labeled {
                source.job.number = JobNumber(u64::MAX - index);
            }
            let reader = PipeReader::new(platform::take_inherited_descriptor(fd)?.into())?;
            spawn_late_reader(reader, source, message_sink.clone());
        }
        wait_for_late_readers().await;
        Ok(output.flush_all()?)
    })
}
