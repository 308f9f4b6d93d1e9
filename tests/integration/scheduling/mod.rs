//! When jobs start, how many run concurrently, and when they are retried or terminated.

mod concurrency;
mod event_times;
mod halt;
mod jobserver;
mod largest_first;
mod resources;
mod retries;
mod scripts;
mod thread_limit;
mod throttling;
mod timeouts;
