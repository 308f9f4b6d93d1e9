//! Computes the build ID, and selects link options that shorten startup.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use xxhash_rust::xxh3::Xxh3;

fn main() -> io::Result<()> {
    if is_native_dynamic_build() {
        link_unwinder();
        // Relocating a position-independent executable takes a quarter of its page faults.
        println!("cargo::rustc-link-arg-bin=parun=-no-pie");
    }
    emit_build_id()
}

fn is_native_dynamic_build() -> bool {
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    !is_static && env::var("TARGET") == env::var("HOST")
}

/// Links `libgcc_eh.a` if it exists. Loading `libgcc_s` takes 5% of the time of a one-job run.
fn link_unwinder() {
    let compiler_output = Command::new("cc")
        .arg("-print-file-name=libgcc_eh.a")
        .output();
    let path = compiler_output
        .map(|output| output.stdout)
        .unwrap_or_default();
    if let Some(directory) = String::from_utf8_lossy(&path).strip_suffix("/libgcc_eh.a\n") {
        println!("cargo::rustc-link-search=native={directory}");
        println!("cargo::rustc-link-lib=static:+whole-archive=gcc_eh");
    }
}

/// Sets `PARUN_BUILD` to a hash of the source files. A remote parun with the same hash implements
/// the same protocol, regardless of its platform.
fn emit_build_id() -> io::Result<()> {
    let mut hasher = Xxh3::new();
    hash_path(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=PARUN_BUILD={:016x}", hasher.digest());
    Ok(())
}

/// Hashes the file at `path`, or the directory tree in name order without its hidden files.
fn hash_path(path: &Path, hasher: &mut Xxh3) -> io::Result<()> {
    if !path.is_dir() {
        hasher.update(&fs::read(path)?);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    entries
        .iter()
        .try_for_each(|entry| hash_path(&entry.path(), hasher))
}
