//! Builds the import graph between source files, and finds cycles in it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::module_tree::{ModuleTree, ReadFile, Segments, parse_crate};

/// Maps each node to the nodes that it imports.
pub type ImportGraph = BTreeMap<String, BTreeSet<String>>;

/// Maps each file to the other files that define the items it uses or re-exports. Declaring or
/// importing a module adds no edge. A glob import adds an edge to the file of its module.
pub fn build_import_graph(read_file: ReadFile) -> ImportGraph {
    let modules = parse_crate(read_file);
    let mut resolver = Resolver {
        modules: &modules,
        active_lookups: Vec::new(),
    };
    let mut graph = ImportGraph::new();
    for (module_path, module) in &modules {
        let mut target_modules = Vec::new();
        for path in &module.used_paths {
            if let Some(Definition::ItemIn(target)) =
                resolver.resolve_path(module_path, path, false)
            {
                target_modules.push(target);
            }
        }
        for path in &module.glob_imports {
            if let Some(Definition::ItemIn(target) | Definition::Module(target)) =
                resolver.resolve_path(module_path, path, true)
            {
                target_modules.push(target);
            }
        }
        let files = target_modules.iter().map(|path| modules[path].file.clone());
        let edges = graph.entry(module.file.clone()).or_default();
        edges.extend(files.filter(|file| *file != module.file));
    }
    graph
}

enum Definition {
    Module(Segments),
    /// An item of the module with this path.
    ItemIn(Segments),
}

struct Resolver<'a> {
    modules: &'a ModuleTree,
    /// The `(module, name)` pairs being resolved. Imports can refer to each other.
    active_lookups: Vec<(Segments, String)>,
}

impl Resolver<'_> {
    /// Resolves `path` in `scope`, or returns `None` if it is outside the crate. `is_prefix` means
    /// that further segments follow, so a module takes precedence over a function of its name.
    fn resolve_path(
        &mut self,
        scope: &[String],
        path: &[String],
        is_prefix: bool,
    ) -> Option<Definition> {
        let mut current = scope.to_vec();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => current.clear(),
                "super" => _ = current.pop(),
                "self" => {}
                name => {
                    match self.resolve_name(&current, name, is_prefix || index + 1 < path.len()) {
                        Some(Definition::Module(module_path)) => current = module_path,
                        // A macro can define items that the parser does not see.
                        None if index > 0 => return Some(Definition::ItemIn(current)),
                        definition => return definition,
                    }
                }
            }
        }
        Some(Definition::Module(current))
    }

    fn resolve_name(
        &mut self,
        scope: &[String],
        name: &str,
        is_prefix: bool,
    ) -> Option<Definition> {
        let module = &self.modules[scope];
        let binding = module.bindings.get(name);
        let child_path = [scope, &[name.to_owned()]].concat();
        if self.modules.contains_key(&child_path) && (is_prefix || binding.is_none()) {
            return Some(Definition::Module(child_path));
        }
        let lookup = (scope.to_vec(), name.to_owned());
        if self.active_lookups.contains(&lookup) {
            return None;
        }
        self.active_lookups.push(lookup);
        let definition = match binding {
            Some(binding) => (binding.imported_path.as_ref())
                .and_then(|path| self.resolve_path(scope, path, is_prefix))
                .or_else(|| Some(Definition::ItemIn(scope.to_vec()))),
            None => (module.glob_imports.iter())
                .find_map(|path| self.resolve_glob_name(scope, path, name, is_prefix)),
        };
        self.active_lookups.pop();
        definition
    }

    /// Resolves `name` among the items that `use glob_path::*` imports into `scope`.
    fn resolve_glob_name(
        &mut self,
        scope: &[String],
        glob_path: &[String],
        name: &str,
        is_prefix: bool,
    ) -> Option<Definition> {
        let Definition::Module(source) = self.resolve_path(scope, glob_path, true)? else {
            return None;
        };
        let binding = self.modules[&source].bindings.get(name);
        let is_visible =
            scope.starts_with(&source) || binding.is_none_or(|binding| binding.is_public);
        is_visible.then(|| self.resolve_name(&source, name, is_prefix))?
    }
}

/// Returns the shortest cycle through each node that is in no cycle returned so far, formatted as
/// `a -> b -> a`.
pub fn find_cycles(graph: &ImportGraph) -> Vec<String> {
    let (mut cycles, mut reported_nodes) = (Vec::new(), BTreeSet::new());
    for node in graph.keys() {
        if !reported_nodes.contains(node.as_str())
            && let Some(cycle) = find_shortest_cycle(graph, node)
        {
            cycles.push(cycle.join(" -> "));
            reported_nodes.extend(cycle);
        }
    }
    cycles
}

fn find_shortest_cycle<'a>(graph: &'a ImportGraph, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut queue, mut visited) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(path) = queue.pop_front() {
        for successor in &graph[path[path.len() - 1]] {
            let extended_path = [&path[..], &[successor.as_str()]].concat();
            if successor == start {
                return Some(extended_path);
            }
            if visited.insert(successor) {
                queue.push_back(extended_path);
            }
        }
    }
    None
}
