//! Builds the double of NVML and libcuda in tests/nvidia/.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::Output;
use super::machine::Machine;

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
    command.envs(variables(switches));
}

pub fn variables(switches: &Path) -> [(&str, &Path); 2] {
    [("LD_LIBRARY_PATH", &LIBRARIES), ("NVML_DOUBLE", switches)]
}

/// Four on each socket.
pub fn add_cards(machine: &Machine) {
    for gpu in 0..8 {
        let files = format!("vendor=0x10de class=0x030200 numa_node={}", gpu / 4);
        machine.files(&format!("sys/bus/pci/devices/0000:{:02x}:00.0", 0x1a + gpu), &files);
    }
}
