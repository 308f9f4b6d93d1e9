//! Runs property tests with fixed seeds. `PARUN_TEST_SECONDS` extends each test with further seeds.

use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Calls `assert_property` on `case_count` values of `strategy`, and panics with a shrunk
/// counterexample if it panics.
#[track_caller]
pub fn check_property<S: Strategy>(
    case_count: u32,
    strategy: S,
    assert_property: impl Fn(S::Value),
) {
    let seconds = std::env::var("PARUN_TEST_SECONDS").map_or(0, |text| text.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    for seed in (0..).take_while(|&seed| seed == 0 || Instant::now() < deadline) {
        let mut runner = TestRunner::new(Config {
            cases: case_count,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        });
        let result = runner.run(&strategy, |value| {
            assert_property(value);
            Ok(())
        });
        if let Err(error) = result {
            panic!("seed {seed}: {error}");
        }
    }
}

/// Generates fewer than `max_count` of `tokens`. One value in 2,000 also repeats a few tokens
/// 20,000 times, which exposes superlinear parsing time and unbounded recursion.
pub fn generate_token_sequence<T: Clone + std::fmt::Debug + 'static>(
    tokens: Vec<T>,
    max_count: usize,
) -> impl Strategy<Value = Vec<T>> {
    let token = select(tokens);
    let repetitions = prop_oneof![
        1999 => Just(Vec::new()),
        1 => vec((any::<Index>(), vec(token.clone(), 1..5)), 1..=2),
    ];
    (vec(token, ..max_count), repetitions).prop_map(|(mut sequence, repetitions)| {
        for (position, unit) in repetitions {
            let index = position.index(sequence.len() + 1);
            sequence.splice(index..index, std::iter::repeat_n(unit, 20_000).flatten());
        }
        sequence
    })
}

/// Generates text from fewer than `max_count` tokens. `token_list` separates the tokens with
/// spaces; the space is a token too.
pub fn generate_token_text(
    token_list: &'static [u8],
    max_count: usize,
) -> impl Strategy<Value = Vec<u8>> {
    let tokens = token_list.split(|&byte| byte == b' ').chain([&b" "[..]]);
    generate_token_sequence(tokens.collect(), max_count).prop_map(|tokens| tokens.concat())
}
