//! Generates bash code with one call of `parallel`, whose results do not depend on timing.

use fastrand::Rng;

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "a", "b.c", "d/e.f.g", "d.x/.h", "'a b'", "''", "\"it's\"", "'$v'", "'*'", "-n", "1,2", "' p , q '",
    "'x;y'", "d/", "'t\tu'", "é", "0",
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "{}", "{.}", "{/}", "{//}", "{/.}", "{#}", "{1}", "{2}", "{-1}", "{1/.}", "{2.}", "a{}b",
    "'{/}-{#}'", "'x {} y'", "word", "'{name}'", "@", "'{..}'", "'{+.}'", "'{%.c}'", "'{/a/Z}'",
];

#[rustfmt::skip]
const LIST_OPTIONS: &[&str] = &[
    "-n2", "-N2", "-N1", "-X", "-m", "--xargs", "-L2", "-q", "-r", "--tag", "--tagstring '{#}:{/}'",
    "--dry-run", "--dry-run", "-v", "--colsep ,", "--trim lr", "--link", "-I @", "--plus", "--lb",
    "--skip-first-line", "--workdir work",
];

#[rustfmt::skip]
const HALT_OPTIONS: &[&str] = &[
    "", "--halt 1", "--halt now,fail=2", "--halt soon,fail=40%", "--halt now,success=1",
    "--halt soon,done=1", "--halt now,done=3", "--retries 2",
];

/// Prints the exit code, and the content of every file apart from the times in a job log.
const EPILOGUE: &str = "echo \"exit code $?\"
    if [ -f log ]; then cut -f1,2,7- log; rm log; fi
    find . -type f | sort | while read -r path; do echo \"$path\"; cat \"$path\"; done";

pub fn generate_code(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let call = match rng.u8(..6) {
        0 => generate_block_call(rng),
        1 => generate_failing_call(rng),
        _ => generate_list_call(rng),
    };
    format!("{call}\n{EPILOGUE}")
}

fn choose_words(rng: &mut Rng, words: &[&str], min_count: usize, max_count: usize) -> String {
    let count = rng.usize(min_count..=max_count);
    let chosen_words: Vec<_> = (0..count)
        .map(|_| words[rng.usize(..words.len())])
        .collect();
    chosen_words.join(" ")
}

fn generate_list_call(rng: &mut Rng) -> String {
    let options = match rng.u8(..10) {
        0 => choose_words(
            rng,
            &["--results out", "--results 'out/{#}'", "--results '{#}/'"],
            1,
            1,
        ),
        _ => choose_words(rng, LIST_OPTIONS, 0, 3),
    };
    let words = choose_words(rng, WORDS, 0, 3);
    let call = format!(
        "parallel -k -j{} {options} printf '%s:' {words}",
        rng.u8(1..4)
    );
    let (first, second) = (
        choose_words(rng, VALUES, 2, 5),
        choose_words(rng, VALUES, 1, 3),
    );
    match rng.u8(..5) {
        0 => format!("printf '%s\\n' {first} | {call}"),
        1 => format!("{call} ::: {first} ::: {second}"),
        2 => format!("{call} ::: {first} :::+ {second}"),
        3 => format!("printf '%s\\n' {second} > list; {call} ::: {first} :::: list"),
        _ => format!("{call} ::: {first}"),
    }
}

fn generate_block_call(rng: &mut Rng) -> String {
    let (line_count, block_bytes) = (rng.u32(1..200), rng.u32(40..300));
    let options = match rng.u8(..6) {
        0 => format!("--pipepart -a data --block {block_bytes}"),
        1 => format!("--pipe -N{}", rng.u8(10..60)),
        2 => format!("--pipe -L{} --block {block_bytes}", rng.u8(2..5)),
        3 => format!("--pipe --recstart 1 --block {block_bytes}"),
        4 => format!("--pipe --header : --block {block_bytes}"),
        _ => format!("--pipe --block {block_bytes}"),
    };
    format!("seq {line_count} > data; parallel -k -j2 {options} 'echo {{#}}; cksum' < data")
}

fn generate_failing_call(rng: &mut Rng) -> String {
    let options = choose_words(rng, HALT_OPTIONS, 1, 1);
    let exit_codes = choose_words(rng, &["0", "0", "1", "7"], 1, 6);
    format!("parallel -j1 --joblog log {options} 'echo {{#}}; exit {{}}' ::: {exit_codes}")
}
