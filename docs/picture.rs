//! Renders docs/picture.svg from a real run. Requires ImageMagick, and `script` from util-linux:
//! `cargo build && cargo run --example picture`

use std::fmt::Write;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use vt100::{Cell, Color, Screen};

const COMMAND_LINE: &str = "parun flip.sh *.jpg";
const ROW_COUNT: u16 = 24;
const COLUMN_COUNT: u16 = 80;

/// Creates flip.sh and the photos, one of which is corrupt.
const SETUP_SCRIPT: &str = r#"
cat >flip.sh <<'END'
mogrify -flip "$1" 2>/dev/null || { echo 'not a JPEG file' >&2; exit 1; }
identify -format 'flipped, %w x %h pixels\n' "$1"
END
for name in beach canyon cliffs dunes fjord glacier harbour island jungle lagoon meadow; do
    convert -size 4800x3600 gradient:navy-gold "$name.jpg" || exit
done
convert -size 3600x4800 gradient:navy-gold 'alpine café.jpg' && echo broken >dunes.jpg
"#;

/// The cell size and the margin, in pixels.
const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 20;
const MARGIN: usize = 16;

const PALETTE: [&str; 8] = [
    "#484f58", "#ff7b72", "#56d364", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", "#e6edf3",
];

fn main() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let mut setup_command = Command::new("sh");
    let setup_status = setup_command
        .args(["-c", SETUP_SCRIPT])
        .current_dir(&directory)
        .status()?;
    ensure!(setup_status.success(), "cannot create the photos");
    let picture = render_svg(&capture_screen(directory.path())?)?;
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/picture.svg");
    Ok(fs::write(path, picture)?)
}

/// Runs `COMMAND_LINE` on a terminal, and returns the screen after 8 of the 12 jobs have finished.
fn capture_screen(directory: &Path) -> Result<Screen> {
    let example = env::current_exe()?;
    let build_directory = example
        .ancestors()
        .nth(2)
        .context("cannot find the target directory")?;
    let code = format!(
        "stty rows {ROW_COUNT} cols {COLUMN_COUNT}; echo '$ {COMMAND_LINE}'; {COMMAND_LINE}"
    );
    let mut script = Command::new("script")
        .args(["--quiet", "--command", &code, "/dev/null"])
        .current_dir(directory)
        .env(
            "PATH",
            format!("{}:{}", build_directory.display(), env::var("PATH")?),
        )
        .envs([("SHELL", "/bin/sh"), ("TERM", "xterm"), ("PARUN_JOBS", "2")])
        .env_remove("NO_COLOR")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run script")?;
    let mut output = script.stdout.take().context("stdout is not piped")?;
    let mut terminal = vt100::Parser::new(ROW_COUNT.try_into()?, COLUMN_COUNT.try_into()?, 0);
    let (mut buffer, mut snapshot) = ([0; 4096], None);
    while let count @ 1.. = output.read(&mut buffer)? {
        terminal.process(&buffer[..count]);
        let text = terminal.screen().contents();
        if text.contains("8/12") && text.contains("running") {
            snapshot = Some(terminal.screen().clone());
        }
    }
    script.wait()?;
    let text = terminal.screen().contents();
    snapshot.with_context(|| format!("the progress bar never showed 8/12; final screen:\n{text}"))
}

fn render_svg(screen: &Screen) -> Result<String> {
    let row_count = screen.contents().lines().count();
    let width = usize::from(COLUMN_COUNT) * CELL_WIDTH + 2 * MARGIN;
    let height = row_count * CELL_HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">
<rect width="{width}" height="{height}" rx="8" fill="#161b22"/>
"##
    );
    for row in 0..ROW_COUNT {
        let cells: Vec<_> = (0..COLUMN_COUNT)
            .filter_map(|column| screen.cell(row, column))
            .collect();
        let (mut x, y) = (MARGIN, MARGIN + (usize::from(row) + 1) * CELL_HEIGHT - 5);
        for span in cells.chunk_by(|a, b| format_style(a) == format_style(b)) {
            let text: String = span.iter().map(|c| format!("{:1}", c.contents())).collect();
            let (text, style) = (text.trim_end(), format_style(span[0]));
            // `textLength` keeps the columns aligned in any font.
            if let length @ 1.. = text.chars().count() * CELL_WIDTH {
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                // SVG collapses plain spaces.
                let text = text.replace(' ', "\u{a0}");
                writeln!(
                    svg,
                    r#"<text x="{x}" y="{y}" textLength="{length}" {style}>{text}</text>"#
                )?;
            }
            x += span.len() * CELL_WIDTH;
        }
    }
    Ok(svg + "</svg>\n")
}

fn format_style(cell: &Cell) -> String {
    let color = match cell.fgcolor() {
        _ if cell.dim() => "#8b949e",
        Color::Idx(index) => PALETTE[usize::from(index % 8)],
        _ => PALETTE[7],
    };
    let weight = if cell.bold() { "bold" } else { "normal" };
    format!(r#"fill="{color}" font-weight="{weight}""#)
}
