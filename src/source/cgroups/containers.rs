//! Docker's and Podman's containers. Their names come from the engines' files, never from their sockets.

use serde_json::Value;

use crate::host::Folder;

const PREFIXES: [&str; 5] = ["cri-containerd-", "crio-", "docker-", "libpod-", "nerdctl-"];

/// From `ID`, `RUNTIME-ID` or `RUNTIME-ID.scope`; not from conmon's `crio-conmon-ID.scope`.
pub fn container_id(name: &str) -> Option<&str> {
    let name = name.strip_suffix(".scope").unwrap_or(name);
    let id = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    Some(id).filter(|id| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The name, or where that cannot be read, the short id.
pub fn name(root: &Folder, parent: &str, name: &str) -> Option<String> {
    let id = container_id(name).filter(|&id| id != name || parent.ends_with("/docker"))?;
    let json = |file: &str| serde_json::from_str::<Value>(&root.text(file)?).ok();
    let named = if name.starts_with("libpod-") {
        json("var/lib/containers/storage/overlay-containers/containers.json").and_then(|all| {
            Some(
                all.as_array()?.iter().find(|container| container["id"] == id)?["names"][0]
                    .as_str()?
                    .to_owned(),
            )
        })
    } else {
        json(&format!("var/lib/docker/containers/{id}/config.v2.json"))
            .and_then(|container| Some(container["Name"].as_str()?.trim_start_matches('/').to_owned()))
    };
    Some(named.unwrap_or_else(|| id[..12].to_owned()))
}
