//! Resolves the hosts of a run, starts a session for each, and reports the sessions that fail.

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::failed_host::add_failed_node;
use super::session::run_session;
use super::session_context::{ClusterEvent, SessionContext};
use super::transport::slurm_allocation::SlurmAllocation;
use super::transport::{ConnectionSpec, slurm, ssh};
use crate::config::RemoteTransport;
use crate::process::ProcessContext;

/// By default, sshd starts to drop logins above 10 concurrent ones, and all of them may pass
/// through one jump host.
const MAX_CONCURRENT_LOGINS: usize = 8;

/// Returns when every session has finished. Fails if the hosts cannot be resolved.
pub async fn serve_hosts(transport: &RemoteTransport, context: &Rc<SessionContext>) -> Result<()> {
    let specs = match transport {
        RemoteTransport::Ssh { client, hosts } => ssh::build_connection_specs(client, hosts),
        RemoteTransport::Slurm { options } if slurm::is_inside_allocation() => {
            if !options.is_empty() {
                let warning = "using the current allocation, not the options of --slurm";
                context.send_warning(warning.into());
            }
            slurm::build_connection_specs(&ProcessContext::get_inherited().env).await?
        }
        RemoteTransport::Slurm { options } => return serve_new_allocation(options, context).await,
    };
    run_sessions(specs, transport.find_local_host().is_some(), context).await;
    Ok(())
}

async fn serve_new_allocation(options: &[OsString], context: &Rc<SessionContext>) -> Result<()> {
    let mut allocation = SlurmAllocation::submit_request(options)?;
    let serve_nodes = async {
        let env = tokio::select! {
            env = allocation.wait_until_granted(|message| context.send_warning(message)) => env?,
            () = context.control.wait_for_shutdown() => return Ok(()),
        };
        run_sessions(slurm::build_connection_specs(&env).await?, false, context).await;
        Ok(())
    };
    let result = serve_nodes.await;
    allocation.release_allocation().await;
    result
}

async fn run_sessions(
    specs: Vec<ConnectionSpec>,
    has_local_node: bool,
    context: &Rc<SessionContext>,
) {
    if let Some(host_names) = &context.config.each_host_names {
        host_names.get_or_init(|| specs.iter().map(|spec| spec.host_name.clone()).collect());
    }
    let login_permits = Rc::new(Semaphore::new(MAX_CONCURRENT_LOGINS));
    let max_prefetch_count = (context.config.max_prefetch_count).div_ceil(specs.len().max(1));
    let mut sessions = JoinSet::new();
    for spec in specs {
        let (context, login_permits) = (context.clone(), login_permits.clone());
        sessions.spawn_local(async move {
            let host_name = spec.host_name.clone();
            match run_session(spec, &context, &login_permits, max_prefetch_count).await {
                Err(error) if context.config.each_host_names.is_some() => {
                    context.send_event(ClusterEvent::HostFailed(error.message));
                    add_failed_node(host_name, &context);
                    Ok(())
                }
                result => result,
            }
        });
    }
    let update_node_count = |session_count: usize| {
        let node_count = session_count + usize::from(has_local_node);
        (context.dispatcher)
            .update_scheduler(|scheduler, _| scheduler.set_expected_node_count(node_count));
    };
    update_node_count(sessions.len());
    // A session succeeds only after a shutdown request. The loss of the last jobs also causes that
    // request, so `is_shutting_down` cannot distinguish the two failure events. The local node
    // never fails.
    let mut has_surviving_node = has_local_node;
    while let Some(result) = sessions.join_next().await {
        update_node_count(sessions.len());
        match result {
            Ok(Err(error)) if sessions.is_empty() && !has_surviving_node => {
                context.send_event(ClusterEvent::AllHostsFailed(error));
            }
            Ok(Err(error)) => context.send_event(ClusterEvent::HostFailed(error.message)),
            _ => has_surviving_node = true,
        }
    }
}
