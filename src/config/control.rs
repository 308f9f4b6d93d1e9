//! The control socket of a run, and the commands of `--ctl`.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::job::JobNumber;
use crate::util::json_bytes::JsonBytes;

#[derive(Clone, Debug, Default)]
pub struct ControlConfig {
    /// `--name`
    pub name: Option<String>,
    /// `--serve`: the run accepts inputs until `close`.
    pub is_service: bool,
}

/// One request of the control protocol. The names of the variants and fields are the documented
/// format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum ControlCommand {
    Status,
    Tail { job: JobNumber },
    Cancel { job: JobNumber },
    Restart { job: JobNumber },
    Pause,
    Resume,
    Jobs { count: NonZeroUsize },
    Add { inputs: Vec<JsonBytes> },
    Call { input: JsonBytes },
    Close,
    Wait,
}

/// What `--ctl` does. A run is identified by its name or its process ID.
#[derive(Debug, PartialEq)]
pub enum ControlAction {
    ListRuns,
    ShowDashboard {
        run: String,
    },
    SendCommand {
        run: String,
        command: ControlCommand,
        prints_json: bool,
    },
}
