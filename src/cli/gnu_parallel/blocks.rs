//! Translates `--pipe` and `--pipepart`.

use anyhow::{Result, bail, ensure};

use super::options::{BlockOption, Options};
use super::sources::{SourceGroups, read_stdin_record};
use crate::config::{BlockRecords, BlockSize, Concurrency, InputShape, InputSource, StreamSource};
use crate::runtime_pool::get_cpu_count;

const DEFAULT_BLOCK_BYTES: usize = 1 << 20;
/// A block is held in memory, so a block size that is derived from the file size has a limit.
const MAX_DERIVED_BLOCK_BYTES: usize = 256 << 20;
const DEFAULT_BLOCKS_PER_SLOT: usize = 10;

pub fn build_block_shape(groups: &SourceGroups, options: &Options) -> Result<InputShape> {
    ensure!(
        !options.shuffles && !options.skips_blank_lines && options.eof_string.is_none(),
        "--shuf, -r and -E are not supported with --pipe or --pipepart"
    );
    let record_count = options.max_replace_args.or(options.max_args);
    ensure!(
        record_count != Some(0) && options.max_lines != Some(0),
        "-N 0 and -L 0 are not supported with --pipe or --pipepart"
    );
    let (source, size) = match &groups.iter().flatten().collect::<Vec<_>>()[..] {
        [InputSource::Stream(source @ StreamSource::File(path), _)] if options.is_pipe_part => {
            ensure!(
                record_count.or(options.max_lines).is_none() && !options.skips_first_line,
                "-N, -L and --skip-first-line are not supported with --pipepart; use --pipe"
            );
            let file_bytes = path
                .metadata()
                .map_or(0, |metadata| metadata.len() as usize);
            (
                source.clone(),
                BlockSize::MoreThanBytes(compute_part_size(file_bytes, options)),
            )
        }
        _ if options.is_pipe_part => bail!("--pipepart requires exactly one file; specify -a FILE"),
        [] => (
            StreamSource::Stdin,
            select_pipe_size(record_count, options)?,
        ),
        _ => bail!("--pipe reads stdin, and does not support -a, ::: or ::::; use --pipepart"),
    };
    let record_format = select_record_format(options);
    let size = match (size, &record_format) {
        (BlockSize::MoreThanBytes(byte_count), BlockRecords::SingleBytes) => {
            BlockSize::Bytes(byte_count)
        }
        _ => size,
    };
    if options.skips_first_line {
        read_stdin_record(b"\n")?;
    }
    let shape = InputShape::Blocks {
        source,
        record_format,
        size,
        has_header: options.has_header,
    };
    if !options.is_round_robin {
        return Ok(shape);
    }
    // All jobs must run at once, and each block must be delivered exactly once.
    ensure!(
        options.concurrency != Some(Concurrency::Unlimited)
            && options.min_free_bytes.is_none()
            && options.retry_count == 0
            && !options.has_header
            && !options.resumes
            && !options.resumes_failed,
        "--round-robin is not supported with -j 0, --memfree, --retries, --header or --resume"
    );
    Ok(InputShape::RoundRobin(Box::new(shape)))
}

fn select_record_format(options: &Options) -> BlockRecords {
    match (options.record_end.clone(), options.record_start.clone()) {
        (end, Some(start)) if !start.is_empty() => BlockRecords::Boundary {
            end: end.unwrap_or_default(),
            start,
        },
        (None, None) => BlockRecords::Terminator(b"\n".to_vec()),
        (Some(end), _) if !end.is_empty() => BlockRecords::Terminator(end),
        _ => BlockRecords::SingleBytes,
    }
}

fn select_pipe_size(record_count: Option<usize>, options: &Options) -> Result<BlockSize> {
    ensure!(
        options.max_lines.is_none()
            || (options.record_end.is_none() && options.record_start.is_none()),
        "-L is not supported with --recstart or --recend; use -N"
    );
    let group_size = options.max_lines.unwrap_or(1);
    let max_bytes = match options.block {
        None => DEFAULT_BLOCK_BYTES,
        Some(BlockOption::Bytes(byte_count)) => byte_count,
        Some(BlockOption::CountPerSlot(_)) => bail!("a negative --block requires --pipepart"),
    };
    Ok(match record_count {
        Some(count) => BlockSize::Records(count.saturating_mul(group_size)),
        None => BlockSize::RecordGroups {
            max_bytes,
            group_size,
        },
    })
}

fn compute_part_size(file_bytes: usize, options: &Options) -> usize {
    let count_per_slot = match options.block {
        Some(BlockOption::Bytes(byte_count)) => return byte_count,
        Some(BlockOption::CountPerSlot(count)) => count,
        None => DEFAULT_BLOCKS_PER_SLOT,
    };
    let slot_count = options.get_concurrency().resolve_slot_count(get_cpu_count);
    let byte_count = file_bytes / slot_count.saturating_mul(count_per_slot) + 1;
    match options.block {
        Some(_) => byte_count,
        None => byte_count.min(MAX_DERIVED_BLOCK_BYTES),
    }
}
