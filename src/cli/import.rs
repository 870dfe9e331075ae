//! `import`: a PAPI user events file as a config.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::{Error, output};
use crate::catalog::import;
use crate::config::SourceFile;
use crate::host::Host;

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// The file that PAPI_USER_EVENTS_FILE names
    file: PathBuf,
}

pub fn run(flags: &super::Flags, own: &Flags, out: &mut impl Write) -> Result<(), Error> {
    let source = SourceFile::read(&own.file)?;
    let imported =
        import(&source.text.replace("\r\n", "\n").replace('\r', "\n"), &Host::read(&flags.rootfs)?)?;
    out.write_all(imported.yaml.as_bytes())?;
    out.flush()?;
    for (problems, verdict) in [(&imported.remarks, "note"), (&imported.failures, "not converted")] {
        for problem in problems {
            writeln!(io::stderr(), "{}:{}: {verdict}: {}", source.name, problem.line, problem.message)?;
        }
    }
    match imported.failures.len() {
        0 if imported.converted == 0 => {
            Err(Error::Failed(format!("{} has no PRESET or EVENT line", source.name)))
        }
        0 => Ok(()),
        failures => Err(Error::Failed(format!(
            "{} not converted; the output has each as a comment",
            output::counted(failures, "line")
        ))),
    }
}
