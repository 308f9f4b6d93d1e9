//! Realistic workloads, in which the jobs account for most of the time.

use super::common::{Group, build_tool_comparison, format_count};
use crate::harness::Target::{Faster, MinSpeedup, Unspecified};
use crate::harness::{Benchmark, Scale};

pub const GROUP: Group = Group {
    name: "workloads",
    title: "Realistic workloads",
    is_opt_in: false,
    build_benchmarks: |scale| {
        vec![
            build_image_flip(scale),
            build_file_hashing(scale),
            build_batched_hashing(scale),
            build_pandas_scripts(scale),
        ]
    },
};

fn build_image_flip(scale: Scale) -> Benchmark {
    let photo_count = scale.scale_count(60);
    let title = format!(
        "flipping {} JPEGs with `mogrify`",
        format_count(photo_count)
    );
    build_tool_comparison("flip", &title, 2, "./flip.sh", [Unspecified; 4])
        .add_tool("sequential loop", "sh loop", Faster)
        .require_program("mogrify")
        // ImageMagick's threads would compete with the other slot.
        .set_env("MAGICK_THREAD_LIMIT", "1")
        .add_file("flip.sh", "#!/bin/sh\nexec mogrify -flip \"$1\"\n")
        .add_file("loop", "for photo in *.jpg; do ./flip.sh \"$photo\"; done")
        .add_setup("convert -seed 1 -size 640x480 plasma: jpg:original")
        .generate_inputs(format!("seq -f %.0f.jpg {photo_count}"))
        .set_reset_script("tee $(cat inputs) < original")
        .filter_output("cksum *.jpg")
        .expect_output(
            "cp original 1.jpg; ./flip.sh 1.jpg; tee $(sed 1d inputs) < 1.jpg > copy; cksum *.jpg",
        )
        .set_round_count(3)
}

fn build_file_hashing(scale: Scale) -> Benchmark {
    let directory_count = scale.scale_count(5);
    let title = format!(
        "hashing {} small files, one per job",
        format_count(directory_count * 100)
    );
    add_file_tree(
        build_tool_comparison("hash", &title, 2, "sha256sum", [Faster; 4]),
        directory_count,
    )
    .set_round_count(3)
}

/// The output of 40 files is under 4 KB, so each write is atomic even under xargs.
fn build_batched_hashing(scale: Scale) -> Benchmark {
    let directory_count = scale.scale_count(200);
    let title = format!(
        "hashing {} small files, 40 per job",
        format_count(directory_count * 100)
    );
    let benchmark = Benchmark::new("hash-batches", title, "parun -j2 -n40 sha256sum")
        .add_tool("xargs", "xargs -P2 -n40 sha256sum", Faster)
        .add_tool("rush", "rush -j2 -n40 -J ' ' 'sha256sum {}'", Faster)
        .add_tool("GNU parallel", "parallel -j2 -n40 sha256sum", Faster);
    add_file_tree(benchmark, directory_count).set_round_count(3)
}

/// Requires a `python3` with pandas.
fn build_pandas_scripts(scale: Scale) -> Benchmark {
    let table_count = scale.scale_count(60);
    let title = format!(
        "{} short pandas scripts, `--preload`",
        format_count(table_count)
    );
    let create_table =
        r#"{ echo key,value; seq $n $((n + 199)) | sed 's/.*\(.\)/\1,&/'; } > $n.csv"#;
    Benchmark::new("pandas", title, "parun -a - -j2 --preload python3 summarize.py")
        .add_tool(
            "xargs, `OMP_NUM_THREADS=1`",
            "env OMP_NUM_THREADS=1 xargs -P2 -n1 python3 summarize.py",
            MinSpeedup(8.0),
        )
        .require_program("python3")
        .add_file("summarize.py", include_str!("../python/summarize.py"))
        .add_setup(format!("for n in $(seq {table_count}); do {create_table}; done"))
        .generate_inputs(format!("seq -f %.0f.csv {table_count}"))
        .expect_output(
            r#"for table in $(cat inputs); do
                awk -F, 'NR > 1 { sums[$1] += $2 }
                    END { for (key in sums) if (sums[key] > max) max = sums[key]; print FILENAME, max }' $table
            done"#,
        )
        .set_round_count(3)
}

/// Creates `directory_count` directories, each with 100 distinct files of 4 KB.
fn add_file_tree(benchmark: Benchmark, directory_count: u64) -> Benchmark {
    let create_files =
        "mkdir -p tree/$n; seq ${n}000000 ${n}099999 | head -c 400K | split -b 4K - tree/$n/";
    benchmark
        .add_setup(format!(
            "for n in $(seq {directory_count}); do {create_files}; done"
        ))
        .generate_inputs("find tree -type f")
        .expect_output("xargs sha256sum < inputs")
}
