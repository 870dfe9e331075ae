//! Writes Grafana's JSON from dashboards/panels.yaml.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::docs::{assert_generated, read};

const NODE: &str = r#"instance=~"$node""#;
/// The label `workload`, from the least telling label to the most.
const NAMES: [(&str, &str); 4] =
    [("cgroup", "$1"), ("unit", "$1"), ("container", "$1"), ("slurm_job", "job $1")];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Dashboard {
    title: String,
    #[serde(default)]
    many_nodes: bool,
    rows: IndexMap<String, Vec<Panel>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Panel {
    title: String,
    r#type: Option<String>,
    width: Option<u32>,
    #[serde(default)]
    stacked: bool,
    unit: String,
    about: String,
    queries: IndexMap<String, String>,
}

/// Replaces each `opening…>`, the innermost first.
fn replace(mut query: String, opening: &str, expand: impl Fn(&str) -> String) -> String {
    while let Some(start) = query.rfind(opening) {
        let inner = start + opening.len();
        let is_end = |&(at, _): &(usize, &str)| !query[..inner + at].ends_with(' ');
        let end = inner + query[inner..].match_indices('>').find(is_end).unwrap().0;
        query.replace_range(start..=end, &expand(&query[inner..end]));
    }
    query
}

fn expand(query: &str) -> String {
    let query = replace(query.replace("<node>", NODE), "rate<", |words| {
        let (name, _) = words.split_once(' ').unwrap_or((words, ""));
        let family = words.to_lowercase().replace("papi_", "").replace([' ', '-', ':'], "_");
        let counted = format!(
            r#"rate(papi_metric_counted_seconds_total{{{NODE}, metric="{name}"}}[$__rate_interval]) > 0.98"#
        );
        // A range that begins with the scrape of a gap lacks a sample, and `rate` makes up for only a part of that.
        let gap = format!(
            r#"min_over_time(papi_metric_available{{{NODE}, metric="{name}"}}[$__rate_interval]) == 0"#
        );
        format!(
            "(rate(papi_{family}_total{{{NODE}}}[$__rate_interval]) and on (instance) {counted} unless on (instance) {gap})"
        )
    });
    replace(query, "<name ", |series| {
        let named = NAMES.iter().fold(series.to_owned(), |series, (label, name)| {
            format!(r#"label_replace({series}, "workload", "{name}", "{label}", "(.+)")"#)
        });
        format!(
            r#"label_replace(label_join({named}, "of_pod", "/", "namespace", "pod"), "workload", "$1", "of_pod", "(.+/.+)")"#
        )
    })
}

fn source() -> Value {
    json!({"type": "prometheus", "uid": "${datasource}"})
}

fn panel(panel: &Panel, kind: &str) -> Value {
    let (is_table, is_instant) = (kind == "table", ["table", "stat"].contains(&kind));
    let letters = || ('A'..).map(String::from);
    let targets = panel.queries.iter().zip(letters()).map(|((legend, query), letter)| {
        let format = if is_table { "table" } else { "time_series" };
        json!({"refId": letter, "expr": expand(query), "legendFormat": legend, "format": format, "instant": is_instant, "range": !is_instant})
    });
    let mut made = json!({
        "type": kind, "title": panel.title, "description": panel.about, "datasource": source(), "targets": Vec::from_iter(targets),
        "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
    });
    let defaults = &mut made["fieldConfig"]["defaults"];
    made["options"] = match kind {
        "timeseries" => {
            let (mode, opacity) = if panel.stacked { ("normal", 60) } else { ("none", 0) };
            defaults["custom"] = json!({"spanNulls": false, "showPoints": "never", "fillOpacity": opacity, "stacking": {"mode": mode}});
            defaults["min"] = 0.into();
            json!({"legend": {"showLegend": true, "displayMode": "list", "placement": "bottom", "calcs": []}, "tooltip": {"mode": "multi", "sort": "desc"}})
        }
        "heatmap" => {
            let color = json!({"mode": "scheme", "scheme": "Inferno", "steps": 64, "min": 0, "fill": "dark-orange", "exponent": 0.5, "reverse": false});
            json!({"calculate": false, "cellGap": 0, "cellValues": {"unit": panel.unit}, "color": color, "rowsFrame": {"layout": "unknown"}, "yAxis": {"unit": "string"}})
        }
        "stat" => {
            json!({"colorMode": "none", "graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}})
        }
        _ => json!({"showHeader": true}),
    };
    if is_table {
        // Grafana calls a lone query's column `Value`.
        let column =
            |letter| if panel.queries.len() == 1 { "Value".to_owned() } else { format!("Value #{letter}") };
        let names: serde_json::Map<_, _> =
            letters().map(column).zip(panel.queries.keys().map(|name| name.as_str().into())).collect();
        let text = json!({"matcher": {"id": "byType", "options": "string"}, "properties": [{"id": "unit", "value": "string"}]});
        made["fieldConfig"]["overrides"] = json!([text]);
        made["transformations"] = json!([{"id": "merge", "options": {}}, {"id": "organize", "options": {"excludeByName": {"Time": true}, "renameByName": names}}]);
    }
    made
}

fn dashboard(name: &str, dashboard: &Dashboard) -> Value {
    let (mut panels, mut y) = (Vec::new(), 0);
    for (title, row) in &dashboard.rows {
        panels.push(json!({"type": "row", "title": title, "collapsed": false, "panels": [], "gridPos": {"x": 0, "y": y, "w": 24, "h": 1}}));
        let mut x = 0;
        y += 1;
        for typed in row {
            let kind = typed.r#type.as_deref().unwrap_or("timeseries");
            let (mut made, width, height) =
                (panel(typed, kind), typed.width.unwrap_or(8), if kind == "stat" { 4 } else { 9 });
            made["gridPos"] = json!({"x": x, "y": y, "w": width, "h": height});
            panels.push(made);
            x += width;
            assert!(
                typed.about.contains("Needs") || typed.about.contains("the set"),
                "{} does not say what it needs",
                typed.title
            );
            (x, y) = if x == 24 { (0, y + height) } else { (x, y) };
        }
        assert_eq!(x, 0, "the row {title} is not full");
    }
    panels.iter_mut().zip(1..).for_each(|(panel, id)| panel["id"] = id.into());
    let mut node = json!({
        "type": "query", "name": "node", "label": "Node", "datasource": source(), "query": "label_values(papi_exporter_build_info, instance)",
        "refresh": 2, "sort": 1, "multi": dashboard.many_nodes, "includeAll": dashboard.many_nodes,
    });
    if dashboard.many_nodes {
        (node["allValue"], node["current"]) = (".+".into(), json!({"text": "All", "value": "$__all"}));
    }
    let link = json!({
        "type": "dashboards", "title": "PAPI", "tags": ["papi"], "asDropdown": false, "includeVars": false, "keepTime": true,
        "targetBlank": false, "icon": "external link", "tooltip": "", "url": "",
    });
    json!({
        "uid": format!("papi-{name}"), "title": format!("PAPI / {}", dashboard.title), "tags": ["papi"], "schemaVersion": 39, "graphTooltip": 1,
        "time": {"from": "now-1h", "to": "now"}, "refresh": "30s", "links": [link],
        "templating": {"list": [{"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}, node]},
        "panels": panels,
    })
}

#[test]
fn the_dashboards_are_current() {
    let dashboards: IndexMap<String, Dashboard> =
        serde_saphyr::from_str(&read("dashboards/panels.yaml")).unwrap();
    for (name, typed) in &dashboards {
        assert_generated(
            &format!("dashboards/grafana/{name}.json"),
            &format!("{:#}\n", dashboard(name, typed)),
        );
    }
}
