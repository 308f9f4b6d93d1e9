//! Adjusts a node's slot limit with tokens from make's jobserver, and releases each token as soon as
//! no job needs it.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use parking_lot::Mutex;

use super::capacity::NodeId;
use super::state::Scheduler;
use crate::platform::Jobserver;
use crate::util::clock::ElapsedTime;

/// The delay between attempts to acquire several tokens. The jobserver is readable with fewer, so
/// waiting for that alone would be a busy loop.
const MULTIPLE_TOKEN_RETRY_DELAY: Duration = Duration::from_millis(50);

/// Each token is one slot, or one CPU of `--cpus`, beyond the implicit one that make granted to
/// parun.
pub struct TokenPool {
    jobserver: Jobserver,
    /// Asks the watcher thread to sleep for a duration, and then wait until the jobserver has a token.
    watch_requests: Sender<Duration>,
    state: Mutex<TokenState>,
}

#[derive(Default)]
struct TokenState {
    held_tokens: Vec<u8>,
    is_watching: bool,
    is_closed: bool,
}

impl TokenPool {
    /// Starts the watcher thread. `on_token_available` must cause a call to `balance_tokens`.
    pub fn start_watcher(
        jobserver: Jobserver,
        on_token_available: impl Fn() + Send + 'static,
    ) -> std::io::Result<Arc<TokenPool>> {
        let (watch_requests, receiver) = mpsc::channel();
        let pool = Arc::new(TokenPool {
            jobserver,
            watch_requests,
            state: Mutex::default(),
        });
        let watched_pool = pool.clone();
        std::thread::Builder::new().spawn(move || {
            while let Ok(delay) = receiver.recv() {
                std::thread::sleep(delay);
                if watched_pool.jobserver.wait_for_token().is_err() {
                    return;
                }
                watched_pool.state.lock().is_watching = false;
                on_token_available();
            }
        })?;
        Ok(pool)
    }

    /// Releases every token, and acquires no more.
    pub fn release_all_tokens(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        for token in state.held_tokens.drain(..) {
            self.jobserver.release_token(token);
        }
    }

    /// Acquires the tokens for the next job of `node`, and releases the unused ones. A job that must
    /// wait keeps no token, because two clients that each held some could block each other.
    pub fn balance_tokens(&self, scheduler: &mut Scheduler, node: NodeId, now: ElapsedTime) {
        let mut state = self.state.lock();
        let next_job = scheduler.find_next_job(node, now);
        let capacity = scheduler.get_capacity_mut(node);
        let job_token_count = next_job
            .filter(|job| capacity.has_room_for(job.request))
            .map_or(0, |job| job.request.cpu_count.max(1));
        let used_count = capacity.count_used_tokens();
        let required_count = used_count + job_token_count;
        // A slot limit that SIGUSR2 has lowered is at most the number of held tokens.
        let can_acquire = state.held_tokens.len() < capacity.get_slot_limit() && !state.is_closed;
        // For a single token, the watcher makes a repeated attempt unnecessary.
        if can_acquire && job_token_count > usize::from(state.is_watching) {
            while capacity.get_slot_limit() < required_count
                && let Some(token) = self.jobserver.try_acquire_token()
            {
                state.held_tokens.push(token);
                capacity.adjust_slot_limit(1);
            }
            if capacity.get_slot_limit() < required_count && !state.is_watching {
                let delay = match job_token_count {
                    1 => Duration::ZERO,
                    _ => MULTIPLE_TOKEN_RETRY_DELAY,
                };
                state.is_watching = self.watch_requests.send(delay).is_ok();
            }
        }
        let slot_limit = capacity.get_slot_limit();
        let can_start = job_token_count > 0 && (slot_limit >= required_count || used_count == 0);
        let needed_slot_count = if can_start { slot_limit } else { used_count };
        while state.held_tokens.len() >= needed_slot_count
            && let Some(token) = state.held_tokens.pop()
        {
            self.jobserver.release_token(token);
            capacity.set_slot_limit(capacity.get_slot_limit().min(state.held_tokens.len() + 1));
        }
    }
}
