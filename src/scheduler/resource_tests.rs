//! Tests the admission of jobs by CPUs and memory, and the estimate of a node's concurrency.

use std::time::Duration;

use super::*;
use crate::config::SchedulingPolicy;
use crate::job::{Input, Job, JobNumber, Resources};

const NOW: Duration = Duration::ZERO;

fn create_resources((cpu_count, gibibytes): (usize, u64)) -> Resources {
    Resources {
        cpu_count,
        memory_bytes: gibibytes << 30,
    }
}

fn create_scheduler() -> Scheduler {
    let policy = SchedulingPolicy {
        waits_for_initial_inputs: true,
        ..SchedulingPolicy::default()
    };
    Scheduler::new(policy, Duration::ZERO, None)
}

/// `size` is a CPU count and a memory size in GiB.
fn add_node(scheduler: &mut Scheduler, slot_limit: usize, size: (usize, u64)) -> NodeId {
    scheduler.add_node(NodeLimits {
        resources: Some(create_resources(size)),
        ..NodeLimits::from_slot_limit(slot_limit)
    })
}

fn submit_jobs(scheduler: &mut Scheduler, sizes: &[(usize, u64)]) {
    for &size in sizes {
        let number = JobNumber(scheduler.get_counts().submitted + 1);
        let job = Job {
            resources: create_resources(size),
            ..Job::new(number, Input::default())
        };
        scheduler.submit_job(job, NOW);
    }
}

fn create_closed_scheduler(sizes: &[(usize, u64)]) -> Scheduler {
    let mut scheduler = create_scheduler();
    submit_jobs(&mut scheduler, sizes);
    scheduler.close_input();
    scheduler
}

fn take_all_jobs(scheduler: &mut Scheduler, node: NodeId) -> Vec<Job> {
    std::iter::from_fn(|| scheduler.take_job(node, NOW)).collect()
}

fn take_job_numbers(scheduler: &mut Scheduler, node: NodeId) -> Vec<u64> {
    let jobs = take_all_jobs(scheduler, node);
    jobs.iter().map(|job| job.number.0).collect()
}

fn take_concurrencies(scheduler: &mut Scheduler, node: NodeId) -> Vec<usize> {
    let jobs = take_all_jobs(scheduler, node);
    jobs.iter().map(|job| job.node_concurrency).collect()
}

#[test]
fn admission_stops_at_cpus_memory_or_slots() {
    for (slot_limit, job_size) in [(8, (3, 1)), (8, (1, 7)), (2, (1, 1))] {
        let mut scheduler = create_closed_scheduler(&[job_size; 4]);
        let node = add_node(&mut scheduler, slot_limit, (8, 16));
        assert_eq!(take_job_numbers(&mut scheduler, node), [1, 2]);
        scheduler.remove_attempt(JobNumber(1));
        assert_eq!(take_job_numbers(&mut scheduler, node), [3]);
    }
}

#[test]
fn large_job_at_queue_head_precedes_small_jobs() {
    let mut scheduler = create_closed_scheduler(&[(1, 0), (8, 0), (1, 0)]);
    let node = add_node(&mut scheduler, 8, (8, 16));
    for number in 1..=3 {
        assert_eq!(take_job_numbers(&mut scheduler, node), [number]);
        scheduler.remove_attempt(JobNumber(number));
    }
}

#[test]
fn small_node_skips_jobs_that_only_large_node_holds() {
    let mut scheduler = create_closed_scheduler(&[(8, 0), (8, 0), (1, 0)]);
    let small_node = add_node(&mut scheduler, 2, (2, 16));
    let large_node = add_node(&mut scheduler, 8, (8, 16));
    scheduler.set_expected_node_count(2);
    assert_eq!(take_job_numbers(&mut scheduler, small_node), [3]);
    assert_eq!(take_job_numbers(&mut scheduler, large_node), [1]);
}

#[test]
fn oversized_job_is_taken_only_after_all_nodes_are_known() {
    let mut scheduler = create_closed_scheduler(&[(8, 0)]);
    let node = add_node(&mut scheduler, 2, (2, 16));
    scheduler.set_expected_node_count(2);
    assert_eq!(scheduler.take_job(node, NOW), None);
    scheduler.set_expected_node_count(1);
    let job = scheduler.take_job(node, NOW).expect("the job is oversized");
    let message = scheduler.describe_shortage(&job);
    assert_eq!(
        message.as_deref(),
        Some("--cpus is 8, but the largest node has 2")
    );
}

#[test]
fn shortage_of_memory_on_nodes_with_enough_cpus_names_both() {
    let nodes = [(2, 64), (8, 16)].map(create_resources);
    assert_eq!(
        describe_shortage(create_resources((4, 32)), &nodes, "the largest node").as_deref(),
        Some("--mem is 32G, but the largest node with at least 4 CPUs has 16G")
    );
}

#[test]
fn concurrency_for_list_is_constant_as_jobs_finish() {
    let mut scheduler = create_closed_scheduler(&[(0, 0); 3]);
    let node = add_node(&mut scheduler, 2, (64, 16));
    assert_eq!(take_concurrencies(&mut scheduler, node), [2, 2]);
    scheduler.remove_attempt(JobNumber(1));
    scheduler.remove_attempt(JobNumber(2));
    assert_eq!(take_concurrencies(&mut scheduler, node), [2]);
}

#[test]
fn concurrency_with_memory_requests_counts_jobs_that_fit() {
    let mut scheduler = create_closed_scheduler(&[(0, 7); 9]);
    let node = add_node(&mut scheduler, 64, (64, 16));
    assert_eq!(take_concurrencies(&mut scheduler, node), [2, 2]);
}

#[test]
fn concurrency_on_unequal_nodes_follows_distribution() {
    let mut scheduler = create_closed_scheduler(&[(0, 0); 8]);
    let small_node = add_node(&mut scheduler, 2, (2, 16));
    let large_node = add_node(&mut scheduler, 64, (64, 16));
    assert_eq!(take_concurrencies(&mut scheduler, small_node), [2; 2]);
    assert_eq!(take_concurrencies(&mut scheduler, large_node), [6; 6]);
}

#[test]
fn first_job_of_stream_waits_until_slots_are_filled() {
    let mut scheduler = create_scheduler();
    let node = add_node(&mut scheduler, 2, (64, 16));
    submit_jobs(&mut scheduler, &[(0, 0)]);
    assert_eq!(scheduler.take_job(node, NOW), None);
    submit_jobs(&mut scheduler, &[(0, 0)]);
    assert_eq!(take_concurrencies(&mut scheduler, node), [2, 2]);
}

#[test]
fn first_job_of_slow_stream_starts_alone_at_deadline() {
    let mut scheduler = create_scheduler();
    let node = add_node(&mut scheduler, 2, (64, 16));
    submit_jobs(&mut scheduler, &[(0, 0)]);
    let deadline = scheduler.get_next_deadline(NOW).expect("the job waits");
    let job = scheduler.take_job(node, deadline);
    assert_eq!(job.map(|job| job.node_concurrency), Some(1));
}

#[test]
fn concurrency_under_each_host_excludes_jobs_of_connecting_hosts() {
    let mut scheduler = create_scheduler();
    for (number, host) in [(1, "a"), (2, "b"), (3, "c")] {
        let input = Input {
            host: Some(host.into()),
            ..Input::default()
        };
        scheduler.submit_job(Job::new(JobNumber(number), input), NOW);
    }
    scheduler.close_input();
    let node = add_node(&mut scheduler, 8, (8, 16));
    scheduler.assign_host(node, "a".into());
    assert_eq!(take_concurrencies(&mut scheduler, node), [1]);
}
