//! Reports the uses of `--target` and `{target}` that cannot work.

use anyhow::{Result, ensure};

use crate::config::{Config, InputShape, Template, TemplatePart};

pub fn check_target_conflicts(config: &Config) -> Result<()> {
    let targets = &config.output_files.targets;
    if targets.paths.is_empty() {
        return Ok(());
    }
    let declared_paths = || targets.paths.iter().chain(&targets.dependencies);
    let sent_paths = config.remote.iter().flat_map(|remote| &remote.send);
    ensure!(
        (declared_paths().chain(sent_paths))
            .all(|path| path.list_target_indices().next().is_none()),
        "the paths of --target, --depends and --send cannot contain {{target}}; repeat its template"
    );
    ensure!(
        !declared_paths().any(|path| path.0.contains(&TemplatePart::Slot)),
        "the paths of --target and --depends cannot depend on the slot; remove {{%}}"
    );
    let is_only_numbered =
        |path: &Template| path.0.contains(&TemplatePart::JobNumber) && !path.uses_input();
    ensure!(
        matches!(config.inputs.shape, InputShape::NoInput)
            || !targets.paths.iter().any(is_only_numbered),
        "a --target with only {{#}} would belong to another input after the list changes; \
         add a placeholder for the input, such as {{/.}}"
    );
    ensure!(
        !config.task.is_worker
            || !(0..targets.paths.len()).any(|index| config.task.uses_target(index)),
        "a --worker starts once, so its command cannot contain {{target}}; write the real paths"
    );
    Ok(())
}
