//! Builds the double of NVML and libcuda in tests/nvidia/.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::Output;

static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let headers = std::env::var("NVIDIA_HEADERS").ok();
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("nvidia");
    fs::create_dir_all(&folder).unwrap();
    for (source, library) in [("nvml.c", "libnvidia-ml.so.1"), ("cuda.c", "libcuda.so.1")] {
        let mut compiler = Command::new("cc");
        compiler.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nvidia"));
        compiler
            .args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", source, "-o"])
            .arg(folder.join(library));
        compiler.args(headers.iter().flat_map(|folder| ["-DNVIDIA_HEADERS", "-isystem", folder]));
        Output::of(&mut compiler).success();
    }
    folder
});

/// Makes `command` find the double, steered by the files in `switches`.
pub fn load(command: &mut Command, switches: &Path) {
    command.env("LD_LIBRARY_PATH", &*LIBRARIES).env("NVML_DOUBLE", switches);
}
