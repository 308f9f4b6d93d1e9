complete -c parun -s a -l arg-file -d 'Read inputs from FILE, one per line (- is stdin)' -r -F
complete -c parun -s d -l delimiter -d 'Use STR as the input delimiter' -r -f
complete -c parun -l colsep -d 'Split each input at STR into the columns {1}, {2}, ...' -r -f
complete -c parun -l match -d 'Make each named group of REGEX a placeholder' -r -f
complete -c parun -s n -l max-args -d 'Pass up to N inputs to each job' -r -f
complete -c parun -l block -d 'Set the block size of --pipe [default: 1M]' -r -f
complete -c parun -l record-start -d 'Split --pipe only before a line that starts with STR, as in \'>\' for FASTA' -r -f
complete -c parun -l repeat -d 'Run the command N times, or N times for each input' -r -f
complete -c parun -s s -l code -d 'Run shell code; the input is "$1"' -r -f
complete -c parun -s I -l replace -d 'Use STR as the only placeholder' -r -f
complete -c parun -l shell -d 'Run shell code with PROGRAM: bash, zsh, fish or a POSIX shell' -r -f -a "(__fish_complete_command)"
complete -c parun -l setup -d 'Run CODE in each slot before its first job' -r -f
complete -c parun -l teardown -d 'Run CODE in each slot after its last job' -r -f
complete -c parun -l workdir -d 'Run each job in DIR, which can contain placeholders [default: the current directory]' -r -f -a "(__fish_complete_directories)"
complete -c parun -l stdin -d 'Write TEMPLATE to each job\'s stdin' -r -f
complete -c parun -l then -d 'Run CODE once all jobs have succeeded, with their stdout on its stdin' -r -f
complete -c parun -s j -s P -l jobs -d 'Set the concurrency to N jobs [default: CPU count]' -r -f
complete -c parun -l slots -d 'Name the slots, which also sets the concurrency; {%} is the name' -r -f
complete -c parun -l cpus -d 'Reserve N CPUs for each job; N can be a template, as in {threads}' -r -f
complete -c parun -l mem -d 'Reserve SIZE of memory for each job; SIZE can be a template, as in {gb}G' -r -f
complete -c parun -l rate -d 'Limit the job start rate (rate limit): 10/s, 30/m or 100/h' -r -f
complete -c parun -l min-free-mem -d 'Delay new jobs while available memory is below SIZE' -r -f
complete -c parun -l timeout -d 'Terminate a job after DURATION: 90, 1.5s, 1h30m' -r -f
complete -c parun -l grace -d 'Set the grace period between SIGTERM and SIGKILL when a job is terminated [default: 5s]' -r -f
complete -c parun -l retries -d 'Retry a failed job up to N times' -r -f
complete -c parun -l retry-delay -d 'Delay the first retry, with exponential backoff: the delay doubles for each further retry [default: 0]' -r -f
complete -c parun -l ok-status -d 'Treat these exit codes as success [default: 0]' -r -f
complete -c parun -l halt -d 'Stop early: soon or now, with fail=N, fail=N%, success=N or done=N' -r -f
complete -c parun -l resume -d 'Checkpoint to a journal; skip completed jobs' -r -F
complete -c parun -l label -d 'Name each job in line prefixes and messages, as in \'{/.}\'' -r -f
complete -c parun -l output -d 'Select how the output of concurrent jobs is combined' -r -f -a "lines\t''
grouped\t''
raw\t''
blocks\t''
failed\t''
status\t''"
complete -c parun -l save -d 'Write each job\'s stdout to its own file, as in \'out/{/.}.txt\'' -r -F
complete -c parun -l target -d 'Declare a file that each job creates; skip jobs that are up to date' -r -F
complete -c parun -l depends -d 'Also run a job if this file is newer than its --target' -r -F
complete -c parun -l log -d 'Copy each job\'s stdout and stderr to a log file, even if the job fails' -r -F
complete -c parun -l failed -d 'List the inputs that did not succeed in FILE, for -a FILE' -r -F
complete -c parun -l joblog -d 'Write a tab-separated row for each attempt to FILE' -r -F
complete -c parun -l events -d 'Write run and job events to FILE as JSON Lines' -r -F
complete -c parun -l color -d 'When to use color [default: auto]' -r -f -a "auto\t''
always\t''
never\t''"
complete -c parun -l ssh -d 'Run the jobs on these hosts over SSH' -r -f -a "(__fish_print_hostnames)"
complete -c parun -l ssh-file -d 'Run the jobs on the hosts in FILE, one per line' -r -F
complete -c parun -l ssh-command -d 'Use COMMAND as the SSH client, as in \'ssh -F config\'' -r -f -a "(__fish_complete_command)"
complete -c parun -l env -d 'Forward these environment variables to remote jobs' -r -f
complete -c parun -l send -d 'Upload this file to the remote host before the job; can be repeated' -r -F
complete -c parun -l fetch -d 'Download this file from the remote host after the job; can be repeated' -r -F
complete -c parun -l name -d 'Name the run for --ctl' -r -f
complete -c parun -l semaphore -d 'Wait for a free slot of the semaphore NAME, start the command in the background, and return' -r -f
complete -c parun -l init -d 'Print the shell integration script, which lets parun run shell functions and aliases' -r -f -a "bash\t''
zsh\t''
fish\t''"
complete -c parun -l completions -d 'Print the completion script for a shell' -r -f -a "bash\t''
zsh\t''
fish\t''"
complete -c parun -s 0 -l null -d 'Read NUL-delimited inputs, as from find -print0'
complete -c parun -l args -d 'Use all arguments after the command as literal inputs'
complete -c parun -l csv -d 'Read CSV or TSV with a header row; {name} is a column'
complete -c parun -l jsonl -d 'Read JSON Lines, one object per line; {name} is a field'
complete -c parun -s X -l fill -d 'Batch inputs up to ARG_MAX, spread evenly over the slots'
complete -c parun -l pipe -d 'Split the input into blocks of lines, and pipe each block to a job\'s stdin'
complete -c parun -l header -d 'Repeat the header line at the start of each block of --pipe'
complete -c parun -l no-header -d 'Read the first row of --csv as data; the columns are {1}, {2}, ...'
complete -c parun -l commands -d 'Run each input as shell code'
complete -c parun -l no-subshell -d 'Run shell code or a function in the slot\'s shell, without a fork for each job'
complete -c parun -l tty -d 'Run one job at a time in the foreground, with the terminal as its stdio'
complete -c parun -l worker -d 'Start one persistent process per slot; for each job, send one input line and read one reply line'
complete -c parun -l preload -d 'Import a Python script\'s libraries once per slot, and fork for each job'
complete -c parun -l dry-run -d 'Print the commands without running them'
complete -c parun -s p -l interactive -d 'Prompt for confirmation on the terminal before each job'
complete -c parun -l no-thread-limit -d 'Do not set OMP_NUM_THREADS for the jobs'
complete -c parun -l largest-first -d 'Start the largest input files first'
complete -c parun -l drain -d 'On the first SIGINT (Ctrl-C), start no new jobs and let running jobs finish'
complete -c parun -l fail-fast -d 'Start no new jobs after the first failure'
complete -c parun -l allow-changed-command -d 'With --resume, keep the finished jobs although the command changed'
complete -c parun -s k -l keep-order -d 'Print the jobs\' output in input order'
complete -c parun -l tag -d 'Prefix each output line with its input, even in a pipe or file'
complete -c parun -l no-tag -d 'Do not prefix output lines, even on a terminal'
complete -c parun -l force -d 'Run every job, even if its --target is up to date'
complete -c parun -l pty -d 'Connect each job\'s stdout and stderr to a pseudoterminal'
complete -c parun -l progress -d 'Show progress even without a terminal; =never hides it'
complete -c parun -l stats -d 'After the run, print a timeline of the slots and the slowest jobs'
complete -c parun -s t -l verbose -d 'Print each command when it starts'
complete -c parun -s q -l quiet -d 'Suppress parun\'s own messages, except errors'
complete -c parun -l slurm -d 'Run the jobs on the nodes of a Slurm allocation'
complete -c parun -l each-host -d 'Run the command once on each host, or once on each host for each input'
complete -c parun -l ctl -d 'As the first argument: list your runs, or inspect and control one'
complete -c parun -l serve -d 'Accept inputs from --ctl add and call, until --ctl close'
complete -c parun -l wait -d 'With --semaphore, wait for all jobs, list the failures, and exit with 1 if there are any'
complete -c parun -l foreground -d 'With --semaphore, run the command with parun\'s stdio, and return its exit code'
complete -c parun -l prll -d 'With --init, also define the prll function'
complete -c parun -l xargs -d 'As the first argument: parse the other arguments as xargs does'
complete -c parun -l parallel -d 'As the first argument: parse the other arguments as GNU parallel does'
complete -c parun -s h -d 'Print the short help'
complete -c parun -l help -d 'Print all options, forms and placeholders'
complete -c parun -s V -l version -d 'Print the version'

function __parun_expects_command
    set -l expects_value
    for word in (commandline -opc)[2..]
        if set -q expects_value[1]
            set expects_value
        else if contains -- $word -s --code
            return 1
        else if contains -- $word -a --arg-file -d --delimiter --colsep --match -n --max-args --block --record-start --repeat -s --code -I --replace --shell --setup --teardown --workdir --stdin --then -j -P --jobs --slots --cpus --mem --rate --min-free-mem --timeout --grace --retries --retry-delay --ok-status --halt --resume --label --output --save --target --depends --log --failed --joblog --events --color --ssh --ssh-file --ssh-command --env --send --fetch --name --semaphore --init --completions --caller --caller-fd
            set expects_value yes
        else if not string match -qr -- '^(-|\w+=)' $word
            return 1
        end
    end
    not set -q expects_value[1]
end

function __parun_list_commands
    set -l word (commandline -ct)
    string match -q -- '-*' $word; and return
    __fish_complete_command
    path filter -fx -- $word*.* $word*
end

complete -c parun -n __parun_expects_command -f -a '(__parun_list_commands)'
