//! `--pipe --record-start`.

use crate::common::Sandbox;

#[test]
fn record_start_matches_only_at_line_start() {
    Sandbox::new().assert_sh_stdout(
        r"printf '>a >x\nAC\nGT\n>b\nTT' | parun -k --pipe --record-start '>' -n 1 -s 'cat; echo .'",
        ">a >x\nAC\nGT\n.\n>b\nTT.\n",
    );
}

#[test]
fn record_start_blocks_begin_with_marker_and_lose_no_data() {
    let sandbox = Sandbox::new();
    let records = (0..400).map(|index| format!(">{index}\n{}", "AC>GT\n".repeat(index % 300)));
    let content: String = records.collect();
    sandbox.write_file("in.fa", &content);
    let parun = "parun -k --pipe --block 20K --record-start '>' -a in.fa";
    sandbox.assert_sh_stdout(&format!("{parun} cat"), &content);
    let first_bytes = sandbox
        .run_sh(&format!("{parun} head -c 1"))
        .assert_success();
    assert!(first_bytes.len() > 10, "{first_bytes}");
    assert_eq!(first_bytes.replace('>', ""), "");
}

#[test]
fn record_start_with_header_repeats_text_before_first_marker() {
    Sandbox::new().assert_sh_stdout(
        r"printf 'h\ni\n>a\n>b\n' | parun -k --pipe --header --record-start '>' -n 1 cat",
        "h\ni\n>a\nh\ni\n>b\n",
    );
}
