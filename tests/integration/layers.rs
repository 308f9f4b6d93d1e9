//! Checks that imports form no cycle and follow the layer table in `docs/architecture.md`.

mod import_graph;
mod module_tree;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use self::import_graph::{ImportGraph, build_import_graph, find_cycles};

/// Maps each module in the layer table to its row index. The top row has index 0.
fn parse_layer_table(markdown: &str) -> BTreeMap<&str, usize> {
    let rows = markdown
        .lines()
        .skip_while(|line| !line.starts_with("| entry"));
    let module_cells = rows.map_while(|row| row.split('|').nth(2));
    let mut layers = BTreeMap::new();
    for (row_index, cell) in module_cells.enumerate() {
        let modules = cell.split('`').skip(1).step_by(2);
        layers.extend(modules.map(|module| (module, row_index)));
    }
    layers
}

fn get_top_level_module(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// Returns a message for each module that is not in `layers`, and each import of a higher layer.
fn find_layer_violations(graph: &ImportGraph, layers: &BTreeMap<&str, usize>) -> Vec<String> {
    let mut violations = Vec::new();
    for (file, imported_files) in graph {
        let module = get_top_level_module(file);
        let Some(layer) = layers.get(module) else {
            violations.push(format!("{module} is not in the layer table"));
            continue;
        };
        for imported_file in imported_files {
            let imported_layer = layers.get(get_top_level_module(imported_file));
            if imported_layer.is_some_and(|imported_layer| imported_layer < layer) {
                violations.push(format!(
                    "{file} imports {imported_file} from a higher layer"
                ));
            }
        }
    }
    violations.dedup();
    violations
}

fn merge_by_top_level_module(file_graph: &ImportGraph) -> ImportGraph {
    let mut module_graph = ImportGraph::new();
    for (file, imported_files) in file_graph {
        let module = get_top_level_module(file);
        let imported_modules = imported_files.iter().map(|file| get_top_level_module(file));
        let edges = module_graph.entry(module.to_owned()).or_default();
        edges.extend(
            imported_modules
                .filter(|&other| other != module)
                .map(str::to_owned),
        );
    }
    module_graph
}

fn build_source_graph() -> ImportGraph {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    build_import_graph(&|file| fs::read_to_string(source_directory.join(file)).ok())
}

/// Builds the graph of in-memory `(path, code)` pairs.
fn build_example_graph(files: &[(&str, &str)]) -> ImportGraph {
    let files = BTreeMap::from_iter(files.iter().copied());
    build_import_graph(&|file| files.get(file).map(|&code| code.to_owned()))
}

/// Returns the files that `user.rs` imports if it contains `code`.
fn list_example_imports(code: &str) -> Vec<String> {
    let mut graph = build_example_graph(&[
        ("main.rs", "mod api; mod user; #[cfg(test)] mod absent;"),
        (
            "api/mod.rs",
            "mod all; mod more; pub mod run; pub use self::{all::*, more::*};
             pub use run::{run, Job as Task}; pub struct Own;",
        ),
        (
            "api/all.rs",
            "pub(crate) const fn first() {} fn second() {}",
        ),
        ("api/more.rs", "pub fn second() {}"),
        ("api/run.rs", "pub fn run() {} pub struct Job;"),
        ("user.rs", code),
    ]);
    Vec::from_iter(graph.remove("user.rs").unwrap())
}

#[test]
fn source_files_form_no_import_cycle() {
    let cycles = find_cycles(&build_source_graph());
    assert!(cycles.is_empty(), "import cycles:\n{}", cycles.join("\n"));
}

#[test]
fn top_level_modules_form_no_import_cycle() {
    let cycles = find_cycles(&merge_by_top_level_module(&build_source_graph()));
    assert!(cycles.is_empty(), "import cycles:\n{}", cycles.join("\n"));
}

#[test]
fn top_level_modules_import_no_higher_layer() {
    let layers = parse_layer_table(include_str!("../../docs/architecture.md"));
    let violations = find_layer_violations(&build_source_graph(), &layers);
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn import_graph_resolves_paths_to_defining_file() {
    for (code, expected_file) in [
        ("use crate::api::Own;", "api/mod.rs"),
        ("use crate::api::*;", "api/mod.rs"),
        ("use crate::api::Task;", "api/run.rs"),
        ("use crate::api::run;", "api/run.rs"),
        ("use super::{api::{run::Job as _,}};", "api/run.rs"),
        ("use crate::api::first;", "api/all.rs"),
        ("use crate::api::second;", "api/more.rs"),
        (
            "use crate::api::{self}; fn f() { api::first() }",
            "api/all.rs",
        ),
        (
            "use crate::api as a; fn f() { self::a::first() }",
            "api/all.rs",
        ),
        ("fn f(_: crate::api::Task) {}", "api/run.rs"),
        ("fn f() { dbg!(crate::api::Task::new()); }", "api/run.rs"),
        ("mod inner { use super::super::api::Task; }", "api/run.rs"),
        (
            "#[cfg(test)] mod tests {} use crate::api::Own;",
            "api/mod.rs",
        ),
        (
            "struct S { #[cfg(test)] a: u8, b: crate::api::Own }",
            "api/mod.rs",
        ),
    ] {
        assert_eq!(list_example_imports(code), [expected_file], "{code}");
    }
}

#[test]
fn import_graph_ignores_tests_comments_and_external_crates() {
    for code in [
        "#[cfg(test)] mod tests { use crate::api::Own; }",
        "#[cfg(test)] use crate::api::{Own, Task};",
        "impl S { #[cfg(test)] fn f<A, B>(_: crate::api::Own) {} }",
        "/// [`crate::api::Own`]\nconst TEXT: &str = \"crate::api::Own\"; // crate::api::Own",
        "use anyhow::anyhow; use std::io::*; fn f() -> impl Sized + use<> { api::first() }",
        "pub(in crate::user) fn f() {}",
    ] {
        assert_eq!(list_example_imports(code), [""; 0], "{code}");
    }
}

#[test]
fn cycle_through_mod_file_is_reported() {
    let graph = build_example_graph(&[
        ("main.rs", "mod a;"),
        ("a/mod.rs", "mod b; pub use b::Child; struct Parent;"),
        ("a/b.rs", "pub struct Child(super::Parent);"),
    ]);
    assert_eq!(find_cycles(&graph), ["a/b.rs -> a/mod.rs -> a/b.rs"]);
}

#[test]
fn sibling_import_through_reexport_is_no_cycle() {
    let graph = build_example_graph(&[
        ("main.rs", "mod a; mod b; pub use {a::A, b::B};"),
        ("a.rs", "pub struct A(super::B);"),
        ("b.rs", "pub struct B;"),
    ]);
    assert_eq!(find_cycles(&graph), [""; 0]);
}

#[test]
fn upward_import_and_unlisted_module_are_reported() {
    let layers = parse_layer_table("| entry | `main`, `app` | |\n| base | `util` | |\n");
    let graph = build_example_graph(&[
        ("main.rs", "mod app; mod extra; mod util; use app::App;"),
        ("app.rs", "pub struct App;"),
        ("extra.rs", ""),
        ("util.rs", "use crate::app::App;"),
    ]);
    let expected = [
        "extra is not in the layer table",
        "util.rs imports app.rs from a higher layer",
    ];
    assert_eq!(find_layer_violations(&graph, &layers), expected);
}
