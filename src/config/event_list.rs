//! Reads the JSON event lists that perf and Intel publish.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::host::parse_number;

type Entry = Map<String, Value>;

/// Fields that become a term of the PMU when they are not zero.
const TERMS: [(&str, &str); 13] = [
    ("CounterMask", "cmask"),
    ("Invert", "inv"),
    ("EdgeDetect", "edge"),
    ("AnyThread", "any"),
    ("Equal", "eq"),
    ("PortMask", "ch_mask"),
    ("FCMask", "fc_mask"),
    ("NodeType", "type"),
    ("RdWrMask", "rdwrmask"),
    ("EnAllCores", "enallcores"),
    ("EnAllSlices", "enallslices"),
    ("SliceId", "sliceid"),
    ("ThreadMask", "threadmask"),
];

/// Where perf keeps the events that an Arm list names by `ArchStdEvent`, in a folder above it.
const STANDARD_LISTS: [&str; 2] = ["common-and-microarch.json", "recommended.json"];

#[derive(Clone, Debug)]
pub struct ListedEvent {
    pub name: String,
    /// Terms of the core PMU, or `pmu/terms/`.
    pub encoding: String,
    /// Its vendor has not validated it.
    pub is_experimental: bool,
    pub is_deprecated: bool,
}

/// The events of a JSON file, or of all those in a folder.
pub fn load_event_list(path: &Path) -> Result<Vec<ListedEvent>, String> {
    let mut standard = HashMap::new();
    for file in path.ancestors().take(4).flat_map(|folder| STANDARD_LISTS.map(|name| folder.join(name))) {
        if file.is_file() {
            standard.extend(
                entries(&file)?
                    .into_iter()
                    .filter_map(|entry| Some((text(&entry, "EventName")?.to_lowercase(), entry))),
            );
        }
    }
    let mut events = Vec::new();
    for file in json_files(path)? {
        for mut entry in entries(&file)? {
            if let Some(name) = text(&entry, "ArchStdEvent").filter(|_| !entry.contains_key("MetricExpr")) {
                match standard.get(&name.to_lowercase()) {
                    Some(inherited) => entry = inherited.clone().into_iter().chain(entry).collect(),
                    // The same key also names standard metrics, which are in lower case.
                    None if name == name.to_lowercase() => continue,
                    None => {
                        return Err(format!(
                            "{}: {name} needs perf's {} in a folder above",
                            file.display(),
                            STANDARD_LISTS[0]
                        ));
                    }
                }
            }
            let Some(name) = text(&entry, "EventName") else { continue };
            let is_set = |key| text(&entry, key).is_some_and(|value| value == "1");
            let (is_experimental, is_deprecated) = (is_set("Experimental"), is_set("Deprecated"));
            let encoding =
                encoding(&name, &entry).map_err(|why| format!("{}: {name}: {why}", file.display()))?;
            events.extend(encoding.map(|encoding| ListedEvent {
                name,
                encoding,
                is_experimental,
                is_deprecated,
            }));
        }
    }
    if events.is_empty() {
        Err(format!("{} holds no event in perf's or Intel's JSON format", path.display()))
    } else {
        Ok(events)
    }
}

fn json_files(path: &Path) -> Result<Vec<PathBuf>, String> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let listing = fs::read_dir(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let mut files: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}

/// perf's files are arrays; Intel's have a header, and the array under `Events`.
fn entries(file: &Path) -> Result<Vec<Entry>, String> {
    let text =
        fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let items = match parsed.map_err(|error| format!("{} is not valid JSON: {error}", file.display()))? {
        Value::Object(mut whole) => whole.remove("Events").unwrap_or_default(),
        items => items,
    };
    let Value::Array(items) = items else { return Ok(Vec::new()) };
    Ok(items
        .into_iter()
        .filter_map(|item| if let Value::Object(entry) = item { Some(entry) } else { None })
        .collect())
}

fn text(entry: &Entry, key: &str) -> Option<String> {
    let text = match entry.get(key)? {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    Some(text).filter(|text| !["", "null", "na"].contains(&text.as_str()))
}

/// Nothing for an event that the list gives no code for.
fn encoding(name: &str, entry: &Entry) -> Result<Option<String>, String> {
    if name.contains(|c: char| !c.is_ascii_graphic()) {
        return Err("the name holds a space or a character that is not ASCII".into());
    }
    // Of "0xB7, 0xBB" the first serves: the kernel moves an event to the other when it must.
    let number = |key: &str| match text(entry, key) {
        None => Ok(0),
        Some(value) => (value.split(',').next().and_then(|first| parse_number(first.trim())))
            .ok_or_else(|| format!("{key} is `{value}`, which is not a number")),
    };
    // perf's lists leave a code of 0 out, so a misspelt key would pass for one.
    let is_near =
        |key: &&String| *key != "EventidCode" && strsim::levenshtein(&key.to_lowercase(), "eventcode") <= 2;
    if let Some(key) = entry.keys().find(is_near).filter(|_| !entry.contains_key("EventCode")) {
        return Err(format!("it has `{key}`; write EventCode"));
    }
    let pmu = text(entry, "Unit").map(|unit| pmu_of(&unit));
    let is_uncore = pmu.as_ref().is_some_and(|pmu| pmu.starts_with("uncore_"));
    let mut terms = match text(entry, "CounterType").or_else(|| text(entry, "Counter")).as_deref() {
        Some("FREERUN") => return Ok(None),
        Some("FIXED") if is_uncore => vec![("event", 0xff)],
        _ if entry.contains_key("ConfigCode") => vec![("config", number("ConfigCode")?)],
        _ if entry.contains_key("EventidCode") => vec![("eventid", number("EventidCode")?)],
        _ if pmu.is_none() && !entry.contains_key("EventCode") && !entry.contains_key("UMask") => {
            // The oldest lists name the fixed counters' events without a number.
            let is_fixed = text(entry, "Counter").is_some_and(|counter| counter.starts_with("Fixed"));
            return if is_fixed { Ok(None) } else { Err("it has no EventCode".into()) };
        }
        _ => vec![("event", number("EventCode")? | number("ExtSel")? << 8)],
    };
    // Intel's UMaskExt repeats an event's port and channel masks, where it has them.
    let extension = if number("PortMask")? | number("FCMask")? == 0 { number("UMaskExt")? } else { 0 };
    let mut optional = vec![("umask", number("UMask")? | extension << 8)];
    for (key, term) in TERMS {
        optional.push((if is_uncore && term == "cmask" { "thresh" } else { term }, number(key)?));
    }
    match number("MSRIndex")? {
        0 => {}
        0x1a6 | 0x1a7 => optional.push(("offcore_rsp", number("MSRValue")?)),
        0x3f6 => optional.push(("ldlat", number("MSRValue")?)),
        0x3f7 => optional.push(("frontend", number("MSRValue")?)),
        // No PMU has this term, so whoever asks for the event learns why it is absent.
        _ => optional.push(("unknown_msr", number("MSRIndex")?)),
    }
    let mut filter = text(entry, "Filter");
    // Both lists give the CHA's second filter register by itself, and it is the upper half of config1.
    let second_filter = match filter.as_deref() {
        Some("Filter1") => Some(number("FILTER_VALUE")?),
        Some(filter) if name.contains("CHA_TOR_") => filter.strip_prefix("config1=").and_then(parse_number),
        _ => None,
    };
    if let Some(value) = second_filter.filter(|value| value >> 32 == 0) {
        optional.push(("config1", value << 32));
        filter = None;
    }
    terms.extend(optional.into_iter().filter(|&(_, value)| value != 0));
    let terms = terms.into_iter().map(|(term, value)| format!("{term}={value:#x}"));
    let terms: Vec<_> = terms
        .chain(filter.filter(|filter| filter.contains('=')).map(|filter| filter.split_whitespace().collect()))
        .collect();
    Ok(Some(pmu.map_or_else(|| terms.join(","), |pmu| format!("{pmu}/{}/", terms.join(",")))))
}

/// The kernel's name for a list's `Unit`.
fn pmu_of(unit: &str) -> String {
    match unit {
        "cpu" | "cpu_core" | "cpu_atom" | "cpu_lowpower" | "arm_cmn" => unit.to_owned(),
        "L3PMC" => "amd_l3".to_owned(),
        "DFPMC" => "amd_df".to_owned(),
        "UMCPMC" => "amd_umc".to_owned(),
        "CBO" => "uncore_cbox".to_owned(),
        "SBO" => "uncore_sbox".to_owned(),
        "iMPH-U" => "uncore_arb".to_owned(),
        _ => format!("uncore_{}", unit.trim_end_matches(" LL").to_lowercase().replace(' ', "_")),
    }
}
