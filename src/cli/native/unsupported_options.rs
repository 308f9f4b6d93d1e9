//! The xargs and GNU parallel options that the native front end lacks, with their alternatives.

use anyhow::{Result, bail};

use crate::cli::shell_syntax::is_in_word_list;

/// The space-separated spellings of unsupported options, and what to use instead.
#[rustfmt::skip]
const ALTERNATIVES: &[(&str, &str)] = &[
    ("-r --no-run-if-empty", "parun runs nothing when there are no inputs, so omit it"),
    ("-i", "{} is a placeholder already, and -I STR chooses another"),
    ("-L -l --max-lines", "each line is one input, and -n N passes several to a job"),
    ("-N --max-replace-args", "use -n N, and {1}, {2}, ... for the inputs of a job; to run a command N times without an input, use --repeat N"),
    ("-m", "-X batches inputs up to ARG_MAX"),
    ("--max-procs --threads --procs --processes --workers --concurrency", "use -j N"),
    ("--times --count --runs --iterations", "use --repeat N"),
    ("--max-chars -x --exit --show-limits", "-n and -X always stay within the system's limit; parun --xargs accepts the options of xargs"),
    ("-E -e --eof", "truncate the list first, as with sed '/^END$/,$d', or use parun --xargs"),
    ("-o --open-tty", "--tty runs one job at a time with the terminal as its stdio; to write stdout to files, use --save TEMPLATE"),
    ("--process-slot-var", "each job has PARUN_SLOT, and NAME={%} before the command sets another environment variable"),
    ("-u --ungroup", "use --output raw"),
    ("--line-buffer --line-buffered --linebuffer --lb --latest-line --ll", "use --output lines"),
    ("--group", "use --output grouped, which is the default in a pipe or file"),
    ("--keeporder", "use -k"),
    ("--tagstring --tag-string --ctag --ctagstring", "--tag prefixes each line with the input"),
    ("--bar --eta", "a progress bar is the default on a terminal, and --progress forces it"),
    ("-v", "-t prints each command when it starts"),
    ("--silent", "use -q"),
    ("--dryrun --dr", "use --dry-run"),
    ("--jl", "use --joblog FILE; --resume FILE keeps a journal"),
    ("--resume-failed --retry-failed", "--resume FILE reruns every job that has not succeeded"),
    ("--results --result --res --files", "use --save 'out/{/}.txt' for stdout, or --log for both streams"),
    ("--newer --update --skip-existing", "--target TEMPLATE skips a job whose output file is up to date"),
    ("--retry", "use --retries N"),
    ("--halt-on-error", "use --fail-fast or --halt"),
    ("--termseq --term-seq", "a job receives SIGTERM, and SIGKILL after --grace"),
    ("--delay", "use --rate, as in --rate 10/s"),
    ("--memfree --memsuspend --noswap", "use --min-free-mem SIZE"),
    ("--load --limit", "use -j, --rate or --min-free-mem; SIGUSR1 and SIGUSR2 add and remove a slot"),
    ("--nice", "run parun under nice, and its jobs inherit that"),
    ("--shuf", "pipe the inputs through shuf, or use --largest-first"),
    ("--link --xapply", ":::+ zips a list with the preceding list"),
    ("-C --col-sep", "use --colsep STR"),
    ("--trim", "inputs are not modified; trim them first, as with sed"),
    ("--skip-first-line", "use --csv for a table with a header, or pipe the inputs through tail -n +2"),
    ("--arg-sep --argsep --arg-file-sep", "--args uses every argument as an input, even :::"),
    ("--quote", "the arguments of a command are always passed verbatim, so omit it"),
    ("--plus --rpl --extensionreplace --er --basenamereplace --bnr --dirnamereplace --dnr --seqreplace --slotreplace", "{.}, {..}, {/}, {//}, {/.}, {%SUFFIX}, {#} and {%} are built in; for more, use shell code with -s"),
    ("--pipepart --pipe-part", "use --pipe -a FILE"),
    ("--spreadstdin", "use --pipe"),
    ("--block-size --blocksize", "use --block SIZE"),
    ("--recstart", "use --pipe --record-start STR, which matches at the start of a line"),
    ("--recend --regexp", "with --pipe, -d STR sets the end of a record and --record-start STR its start; both are literal strings"),
    ("--regex --pattern", "--match REGEX makes each named group a placeholder"),
    ("--round-robin --roundrobin --round", "--worker keeps one process per slot, and sends it lines"),
    ("--cat --fifo", "with --pipe, specify /dev/stdin as the job's file"),
    ("--tee", "redirect each job's stdin from the file, as in parun -s 'grep \"$1\" < FILE'"),
    ("-S --sshlogin", "use --ssh HOST,HOST"),
    ("--sshloginfile --slf", "use --ssh-file FILE"),
    ("--wd --work-dir --chdir --cd --cwd --directory --execdir", "use --workdir DIR, as in --workdir {} or --workdir {//}"),
    ("--transfer --transferfile --transfer-file --tf --basefile --bf", "use --send TEMPLATE, as in --send {}"),
    ("--return", "use --fetch TEMPLATE"),
    ("--trc", "use --send {} --fetch TEMPLATE"),
    ("--cleanup", "the files of --send and --fetch are always removed from the host, so omit it"),
    ("-M --controlmaster --sshdelay --filter-hosts", "parun logs in once to each host, rate-limits the logins and skips an unreachable host, so omit it"),
    ("--onall --nonall", "use --each-host, as in parun --ssh a,b --each-host uptime"),
    ("--fg --bg --id --semaphorename", "use --semaphore NAME, with --foreground to wait for the command"),
    ("--tmpdir --tempdir --compress", "buffered output spills to one temporary file in TMPDIR"),
    ("--record-env --session", "with eval \"$(parun --init bash)\", jobs inherit the shell's functions and variables"),
    ("--will-cite --citation --bibtex --no-notice --gnu --plain", "parun has no notice and no profile, so omit it"),
];

/// Returns an error that names the alternative if `spelling` is in `ALTERNATIVES`.
pub fn reject_unsupported_option(spelling: &str) -> Result<()> {
    match find_alternative(spelling) {
        Some(alternative) => bail!("unsupported option {spelling}: {alternative}"),
        None => Ok(()),
    }
}

fn find_alternative(spelling: &str) -> Option<&'static str> {
    let (_, alternative) = ALTERNATIVES
        .iter()
        .find(|(spellings, _)| is_in_word_list(spelling.as_bytes(), spellings))?;
    Some(alternative)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::native::spellings::list_all_spellings;

    #[test]
    fn supported_option_has_no_alternative() {
        for spelling in list_all_spellings() {
            assert_eq!(find_alternative(&spelling), None, "{spelling}");
        }
    }

    #[test]
    fn alternatives_name_only_supported_options() {
        let spellings = list_all_spellings();
        let words = ALTERNATIVES
            .iter()
            .flat_map(|(_, alternative)| alternative.split([' ', ',', ';']));
        for option in words.filter(|word| word.starts_with('-')) {
            assert!(
                spellings.iter().any(|spelling| spelling == option),
                "{option}"
            );
        }
    }
}
