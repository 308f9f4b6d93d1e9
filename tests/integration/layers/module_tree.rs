//! Parses a crate into its modules, with the names that each declares and the paths that it uses.
//! It scans tokens and not a syntax tree, so it also finds the paths in macro arguments.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments of a Rust path. The path of the crate root is empty.
pub type Segments = Vec<String>;

pub type ModuleTree = BTreeMap<Segments, Module>;

/// Returns the content of a file, given its path relative to the source directory.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

const ITEM_KEYWORDS: [&str; 8] = [
    "const", "enum", "fn", "static", "struct", "trait", "type", "union",
];

#[derive(Default)]
pub struct Module {
    pub file: String,
    pub bindings: BTreeMap<String, Binding>,
    /// The paths before `::*` in `use` declarations.
    pub glob_imports: Vec<Segments>,
    /// The imported paths, and the inline paths that have several segments.
    pub used_paths: Vec<Segments>,
}

pub struct Binding {
    pub is_public: bool,
    /// `None` if the module defines the item itself.
    pub imported_path: Option<Segments>,
}

/// Parses `main.rs` and its submodules, excluding `#[cfg(test)]` code.
pub fn parse_crate(read_file: ReadFile) -> ModuleTree {
    let mut parser = Parser {
        read_file,
        modules: ModuleTree::new(),
    };
    parser.parse_file_module(&[]);
    parser.modules
}

enum Token {
    /// An identifier, a literal or a punctuation character.
    Text(String),
    Group(Delimiter, Vec<Token>),
}

impl Token {
    /// Returns the text of the token, or the opening delimiter of a group.
    fn as_str(&self) -> &str {
        match self {
            Token::Text(text) => text,
            Token::Group(Delimiter::Brace, _) => "{",
            Token::Group(Delimiter::Bracket, _) => "[",
            Token::Group(..) => "(",
        }
    }

    fn get_children(&self) -> &[Token] {
        match self {
            Token::Text(_) => &[],
            Token::Group(_, children) => children,
        }
    }
}

fn convert_tokens(stream: TokenStream) -> Vec<Token> {
    let convert_tree = |tree| match tree {
        TokenTree::Group(group) => Token::Group(group.delimiter(), convert_tokens(group.stream())),
        other => Token::Text(other.to_string()),
    };
    stream.into_iter().map(convert_tree).collect()
}

fn get_token_texts(tokens: &[Token]) -> Vec<&str> {
    tokens.iter().map(Token::as_str).collect()
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

fn is_test_attribute(attribute: &Token) -> bool {
    matches!(attribute.get_children(), [name, arguments]
        if name.as_str() == "cfg" && get_token_texts(arguments.get_children()) == ["test"])
}

/// Returns the token count of the item, statement or field at the start of `texts`.
fn count_item_tokens(texts: &[&str]) -> usize {
    // A comma terminates a field or a variant, but not the generics of an item.
    let mut is_item = false;
    let last_index = texts.iter().position(|&text| {
        is_item |= text == "impl" || ITEM_KEYWORDS.contains(&text);
        matches!(text, ";" | "{") || text == "," && !is_item
    });
    last_index.map_or(texts.len(), |index| index + 1)
}

/// Returns the path at the start of `texts`, and its token count.
fn parse_path(texts: &[&str]) -> (Segments, usize) {
    let (mut segments, mut token_count) = (vec![texts[0].to_owned()], 1);
    while let [":", ":", segment, ..] = texts[token_count..]
        && is_identifier(segment)
    {
        segments.push(segment.to_owned());
        token_count += 3;
    }
    (segments, token_count)
}

struct Parser<'a> {
    read_file: ReadFile<'a>,
    modules: ModuleTree,
}

impl Parser<'_> {
    fn get_module(&mut self, module_path: &[String]) -> &mut Module {
        self.modules.entry(module_path.to_vec()).or_default()
    }

    fn parse_file_module(&mut self, module_path: &[String]) {
        let stem = match module_path {
            [] => "main".to_owned(),
            _ => module_path.join("/"),
        };
        let (code, file) = [format!("{stem}.rs"), format!("{stem}/mod.rs")]
            .into_iter()
            .find_map(|file| Some(((self.read_file)(&file)?, file)))
            .unwrap_or_else(|| panic!("module {stem} has no source file"));
        self.get_module(module_path).file = file;
        self.scan_tokens(module_path, &convert_tokens(code.parse().unwrap()), true);
    }

    /// Records the declarations and paths in `tokens`. `is_module_scope` is false inside an item.
    fn scan_tokens(&mut self, module_path: &[String], tokens: &[Token], is_module_scope: bool) {
        let texts = get_token_texts(tokens);
        let (mut index, mut is_public) = (0, false);
        while index < tokens.len() {
            let mut token_count = 1;
            match texts[index..] {
                ["#", "[", ..] if is_test_attribute(&tokens[index + 1]) => {
                    token_count = count_item_tokens(&texts[index..]);
                }
                ["pub", "(", ..] => (is_public, token_count) = (true, 2),
                ["pub", ..] => is_public = true,
                ["mod", name, terminator, ..] => {
                    let child_path = [module_path, &[name.to_owned()]].concat();
                    if terminator == ";" {
                        self.parse_file_module(&child_path);
                    } else {
                        self.get_module(&child_path).file = self.modules[module_path].file.clone();
                        self.scan_tokens(&child_path, tokens[index + 2].get_children(), true);
                    }
                    token_count = 3;
                }
                // `use<..>` is a capture bound, not an import.
                ["use", next, ..] if next != "<" => {
                    let length = texts[index..].iter().position(|&text| text == ";");
                    token_count = length.expect("a use declaration ends with a semicolon");
                    let tree = &tokens[index + 1..index + token_count];
                    record_use_tree(self.get_module(module_path), Vec::new(), tree, is_public);
                }
                [keyword, name, ..] if is_module_scope && ITEM_KEYWORDS.contains(&keyword) => {
                    let binding = Binding {
                        is_public,
                        imported_path: None,
                    };
                    (self.get_module(module_path).bindings).insert(name.to_owned(), binding);
                }
                [first, ":", ":", ..] if is_identifier(first) => {
                    let segments;
                    (segments, token_count) = parse_path(&texts[index..]);
                    self.get_module(module_path).used_paths.push(segments);
                }
                _ => self.scan_tokens(module_path, tokens[index].get_children(), false),
            }
            index += token_count;
            is_public &= !matches!(texts[index - 1], ";" | "{");
        }
    }
}

/// Records each import in `tree`, whose enclosing trees contribute the prefix `path`.
fn record_use_tree(module: &mut Module, mut path: Segments, tree: &[Token], is_public: bool) {
    let mut alias = None;
    for (index, token) in tree.iter().enumerate() {
        match token.as_str() {
            ":" => {}
            "self" if !path.is_empty() => {}
            "*" => return module.glob_imports.push(path),
            "{" => {
                let subtrees = token.get_children().split(|token| token.as_str() == ",");
                for subtree in subtrees.filter(|subtree| !subtree.is_empty()) {
                    record_use_tree(module, path.clone(), subtree, is_public);
                }
                return;
            }
            "as" => {
                alias = Some(tree[index + 1].as_str().to_owned());
                break;
            }
            segment => path.push(segment.to_owned()),
        }
    }
    let name = alias.unwrap_or_else(|| path[path.len() - 1].clone());
    module.used_paths.push(path.clone());
    module.bindings.entry(name).or_insert(Binding {
        is_public,
        imported_path: Some(path),
    });
}
