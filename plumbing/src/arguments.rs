//! Reading a program's command line, and describing it for packages.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Command, Parser};
use clap_complete::Shell;

/// Parses `words`, or exits as clap does. `NAME --generate man` prints the manual page instead, and
/// `NAME --generate SHELL` the completions.
pub fn parse<T: Parser>(name: &'static str, words: impl IntoIterator<Item = OsString>) -> T {
    let words: Vec<_> = words.into_iter().collect();
    let [_, flag, kind] = words.as_slice() else { return T::parse_from(words) };
    if flag != "--generate" {
        return T::parse_from(words);
    }
    let mut command = T::command().name(name).disable_help_subcommand(true);
    let mut text = Vec::new();
    let made = match kind.to_string_lossy().as_ref() {
        "man" => manual(command.clone(), &mut text),
        shell => shell.parse::<Shell>().map_err(io::Error::other).map(|shell| {
            clap_complete::generate(shell, &mut command, name, &mut text);
        }),
    };
    match made.and_then(|()| io::stdout().write_all(&text)) {
        Ok(()) => std::process::exit(0),
        Err(error) => command.error(clap::error::ErrorKind::InvalidValue, error).exit(),
    }
}

/// One page, with each subcommand's options in a section of its own.
fn manual(mut command: Command, page: &mut Vec<u8>) -> io::Result<()> {
    command.build();
    let whole = clap_mangen::Man::new(command.clone());
    whole.render_title(page)?;
    whole.render_name_section(page)?;
    whole.render_synopsis_section(page)?;
    whole.render_description_section(page)?;
    whole.render_options_section(page)?;
    subcommands(&command, page)
}

fn subcommands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let part = clap_mangen::Man::new(command.clone());
        let mut text = Vec::new();
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        writeln!(page, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
        for line in String::from_utf8_lossy(&text).lines() {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        subcommands(command, page)?;
    }
    Ok(())
}
