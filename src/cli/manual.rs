//! `completions` and `man-pages`, both made from the command line's own definition.

use std::io::Write;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::{Cli, Error};

pub fn completions(shell: Shell, out: &mut impl Write) -> Result<(), Error> {
    let mut command = Cli::command().bin_name(env!("CARGO_PKG_NAME"));
    command.build();
    let mut script = Vec::new();
    shell.try_generate(&command, &mut script)?;
    // For bash, the library spells a name with a hyphen in two ways, and then completes no command's flags.
    Ok(out.write_all(
        String::from_utf8_lossy(&script).replace("papi__subcmd__exporter", "papi__exporter").as_bytes(),
    )?)
}

pub fn man_pages(folder: &Path) -> Result<(), Error> {
    Ok(clap_mangen::generate_to(Cli::command(), folder)?)
}
