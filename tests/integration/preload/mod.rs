//! `--preload`. `PARUN_TEST_PYTHON` selects the interpreter, which is `python3` by default.

mod combinations;
mod equivalence;
mod fallback;
mod fixtures;
mod life_cycle;
