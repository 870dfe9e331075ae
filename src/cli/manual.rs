//! `completions` and `man-pages`, both made from the command line's own definition.

use std::io::Write;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::{Cli, Error};

pub fn completions(shell: Shell, out: &mut impl Write) -> Result<(), Error> {
    let mut command = Cli::command().bin_name(env!("CARGO_PKG_NAME"));
    command.build();
    Ok(shell.try_generate(&command, out)?)
}

pub fn man_pages(folder: &Path) -> Result<(), Error> {
    Ok(clap_mangen::generate_to(Cli::command(), folder)?)
}
