//! The Helm chart, installed into a real API server; and its pod, under runc.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};

use base64::Engine;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::{Value, json};

use crate::support::certificates::Authority;
use crate::support::cgroups::TestCgroups;
use crate::support::program::{BINARY, agent, get};
use crate::support::setup::Setup;
use crate::support::{Output, Scrape, assert_near, eventually};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

struct Cluster {
    process: Child,
    kubeconfig: String,
    setup: Setup,
}

impl Cluster {
    fn start() -> Self {
        let mut command = Command::new(format!("{PROJECT}/tests/lab/with-kube"));
        let mut process = command
            .args(["sh", "-c", "echo $KUBECONFIG; cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let kubeconfig = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, kubeconfig, setup: Setup::new("") }
    }

    fn run(&self, line: &str) -> Output {
        let mut words =
            line.split(' ').map(|word| word.replace("CHART", &format!("{PROJECT}/charts/papi-exporter")));
        let mut command = Command::new(words.next().unwrap());
        Output::of(
            command
                .args(words)
                .env("KUBECONFIG", &self.kubeconfig)
                .env("HOME", self.setup.folder())
                .current_dir(self.setup.folder()),
        )
    }

    /// Returns the pod that the DaemonSet made, and a folder with the files of its volume `config`.
    fn install(&self, name: &str, values: &str) -> (Value, Setup) {
        self.setup.write("values.yaml", values);
        self.run("helm lint --strict CHART -f values.yaml").success();
        self.run(&format!("helm install {name} CHART -f values.yaml")).success();
        let pods = || {
            self.run(&format!("kubectl get pods -o json -l app.kubernetes.io/instance={name}")).json()["items"].clone()
        };
        let pod = eventually(pods, |pods| pods[0].is_object())[0].clone();
        let files = Setup::new("");
        for source in pod["spec"]["volumes"][0]["projected"]["sources"].as_array().unwrap() {
            let (kind, source) = source.as_object().unwrap().iter().next().unwrap();
            let object = self
                .run(&format!(
                    "kubectl get {} {} -o json",
                    kind.to_lowercase(),
                    source["name"].as_str().unwrap()
                ))
                .json();
            for (key, text) in object["data"].as_object().unwrap() {
                let text = text.as_str().unwrap();
                let decode = || {
                    String::from_utf8(base64::engine::general_purpose::STANDARD.decode(text).unwrap())
                        .unwrap()
                };
                let item = source["items"]
                    .as_array()
                    .and_then(|items| items.iter().find(|item| item["key"] == *key));
                files.write(
                    item.map_or(key, |item| item["path"].as_str().unwrap()),
                    &if kind == "secret" { decode() } else { text.into() },
                );
            }
        }
        (pod, files)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}

/// A pod's container, as a runtime would start it: with no ambient capability, and a network of its own.
struct Container {
    bundle: Setup,
    name: String,
}

impl Container {
    /// `allowed` are the calls that the seccomp profile has besides those which need no capability.
    fn start(pod: &Value, files: &Setup, log_links: &Setup, allowed: &[&str]) -> Self {
        let (bundle, container) = (Setup::new(""), &pod["spec"]["containers"][0]);
        let run = |program: &str, arguments: &[&str]| {
            Output::of(Command::new(program).args(arguments).current_dir(bundle.folder())).success()
        };
        run(&format!("{PROJECT}/packaging/image-root"), &[BINARY, "rootfs"]);
        run("runc", &["spec"]);
        let mut spec: Value =
            serde_json::from_slice(&fs::read(bundle.folder().join("config.json")).unwrap()).unwrap();
        let texts = |list: &Value| {
            Vec::from_iter(list.as_array().unwrap().iter().map(|text| text.as_str().unwrap().to_owned()))
        };
        let capabilities: Vec<_> = texts(&container["securityContext"]["capabilities"]["add"])
            .iter()
            .map(|name| format!("CAP_{name}"))
            .collect();
        let arguments = texts(&container["args"])
            .into_iter()
            .map(|argument| argument.replace("$(K8S_NODE_NAME)", "node7"));
        spec["root"]["readonly"] = container["securityContext"]["readOnlyRootFilesystem"].clone();
        spec["process"] = json!({
            "cwd": "/", "env": ["PATH=/usr/bin", "K8S_NODE_NAME=node7"], "args": Vec::from_iter(["papi-exporter".into()].into_iter().chain(arguments)),
            "user": {"uid": pod["spec"]["securityContext"]["runAsUser"], "gid": pod["spec"]["securityContext"]["runAsGroup"]},
            "noNewPrivileges": container["securityContext"]["allowPrivilegeEscalation"] == false,
            "capabilities": {"bounding": capabilities, "effective": capabilities, "permitted": capabilities},
        });
        for mount in container["volumeMounts"].as_array().unwrap() {
            let volume = pod["spec"]["volumes"]
                .as_array()
                .unwrap()
                .iter()
                .find(|volume| volume["name"] == mount["name"])
                .unwrap();
            let source = match volume["hostPath"]["path"].as_str() {
                Some("/var/log/containers") => log_links.folder(),
                Some(path) => path.as_ref(),
                None => files.folder(),
            };
            spec["mounts"].as_array_mut().unwrap().push(match mount["readOnly"] == true {
                true => json!({"destination": mount["mountPath"], "source": source, "options": ["rbind", "ro"]}),
                false => json!({"destination": mount["mountPath"], "type": "tmpfs", "source": "tmpfs", "options": ["mode=1777"]}),
            });
        }
        let profile: Value =
            serde_json::from_slice(&fs::read("/usr/share/containers/seccomp.json").unwrap()).unwrap();
        let is_for_all =
            |rule: &&Value| rule["action"] == "SCMP_ACT_ALLOW" && rule["includes"].get("caps").is_none();
        let calls = profile["syscalls"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_for_all)
            .flat_map(|rule| texts(&rule["names"]));
        let calls: Vec<_> =
            calls.filter(|call| call != "bpf").chain(allowed.iter().map(|&call| call.into())).collect();
        spec["linux"]["seccomp"] = json!({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [{"names": calls, "action": "SCMP_ACT_ALLOW"}]});
        spec["linux"]["namespaces"].as_array_mut().unwrap().retain(|namespace| namespace["type"] != "cgroup");
        spec["linux"]["namespaces"].as_array_mut().unwrap().push(json!({"type": "cgroup"}));
        bundle.write("config.json", &spec.to_string());
        let name = format!("papi-test{}", bundle.folder().file_name().unwrap().display());
        run(
            "sh",
            &[
                "-c",
                &format!(
                    "runc --root state run --detach --pid-file pid {name} </dev/null >log 2>&1 || {{ cat log; exit 1; }}"
                ),
            ],
        );
        Self { bundle, name }
    }

    fn log(&self) -> String {
        fs::read_to_string(self.bundle.folder().join("log")).unwrap()
    }

    fn scrape(&self) -> Scrape {
        eventually(|| self.log(), |log| log.contains("serves them"));
        let network = fs::File::open(format!(
            "/proc/{}/ns/net",
            fs::read_to_string(self.bundle.folder().join("pid")).unwrap()
        ))
        .unwrap();
        let scrape = move || {
            move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            get(&agent(), "http://127.0.0.1:10137/metrics", &[]).unwrap().into_body()
        };
        Scrape::parse(str::from_utf8(&std::thread::spawn(scrape).join().unwrap()).unwrap())
    }

    fn runc(&self, verb: &[&str], rest: &[&str]) -> Output {
        Output::of(
            Command::new("runc")
                .args(["--root", "state"])
                .args(verb)
                .arg(&self.name)
                .args(rest)
                .current_dir(self.bundle.folder()),
        )
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.runc(&["delete", "--force"], &[]);
    }
}

#[test]
fn the_default_pod_counts_and_says_why_if_seccomp_refuses() {
    let (cluster, no_links) = (Cluster::start(), Setup::new(""));
    let (pod, files) = cluster.install("plain", "");
    let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
    assert_eq!(container["securityContext"]["capabilities"], json!({"add": ["PERFMON"], "drop": ["ALL"]}));
    assert!(
        !["hostPath", "hostNetwork", "hostPID", "serviceAccountToken"]
            .iter()
            .any(|word| spec.to_string().contains(&format!("\"{word}\""))),
        "{spec}"
    );
    let running = Container::start(&pod, &files, &no_links, &["perf_event_open"]);
    let scrape = running.scrape();
    assert!(
        scrape.sum("papi_context_switches_total") > 0.0
            && scrape.samples.iter().all(|sample| sample.labels["node"] == "node7"),
        "{}",
        running.log()
    );
    running.runc(&["exec"], &["papi-exporter", "pause", "--lease=x", "--for=1m"]).success();
    assert_eq!(running.scrape().value("papi_exporter_paused"), 1.0);

    let refused = Container::start(&pod, &files, &no_links, &[]);
    assert!(
        refused.scrape().reason("page-faults") == "seccomp" && refused.log().contains("sysAdmin=true"),
        "{}",
        refused.log()
    );

    // A new config leaves the pod as it is.
    let generation = || {
        cluster.run("kubectl get daemonset plain-papi-exporter -o json").json()["metadata"]["generation"]
            .clone()
    };
    let before = generation();
    cluster.run("helm upgrade plain CHART --set config.metrics={ipc}").success();
    assert_eq!(generation(), before);
    assert!(cluster.run("helm upgrade plain CHART --set config.metrix={ipc}").stderr.contains("metrix"));
}

#[test]
fn the_pod_counts_other_pods_by_name() {
    let (cluster, cgroups, links, id) =
        (Cluster::start(), TestCgroups::new().unwrap(), Setup::new(""), "a".repeat(64));
    let example = fs::read_to_string(format!("{PROJECT}/config/examples/kubernetes.yaml")).unwrap();
    let (pod, files) =
        cluster.install("pods", &format!("config:\n  min_age: 0s\n  {}", example.replace('\n', "\n  ")));
    std::os::unix::fs::symlink(
        "/var/log/pods/shop_cart_1/app/0.log",
        links.folder().join(format!("cart_shop_app-{id}.log")),
    )
    .unwrap();
    let running = Container::start(&pod, &files, &links, &["perf_event_open", "bpf"]);
    assert!(running.scrape().has("papi_exporter_workload_method_info method=bpf"), "{}", running.log());
    let cgroup = format!("kubepods/pod1/cri-containerd-{id}.scope");
    cgroups.work(&cgroup, "spin", 500);
    let seconds = running
        .scrape()
        .value("papi_workload_cpu_clock_seconds_total namespace=shop pod=cart container=app node=node7");
    assert_near(seconds, cgroups.cpu_seconds(&cgroup), 0.03);
}

#[test]
fn every_option_installs_and_its_config_passes_check() {
    let cluster = Cluster::start();
    let definitions = ["PodMonitor", "ServiceMonitor", "PrometheusRule"].map(|kind| {
        let (plural, schema) = (kind.to_lowercase() + "s", json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}));
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
        let spec = json!({"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": plural + ".monitoring.coreos.com"}, "spec": spec})
    });
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"});
    cluster.setup.write(
        "objects.json",
        &json!({"apiVersion": "v1", "kind": "List", "items": ([&definitions[..], &[class]].concat())})
            .to_string(),
    );
    Authority::new(cluster.setup.folder(), "ca").issue("tls");
    cluster.run("kubectl create -f objects.json").success();
    cluster.run("kubectl wait --for=condition=Established crd --all").success();
    cluster
        .run("kubectl create secret generic certs --from-file=ca.crt --from-file=tls.crt --from-file=tls.key")
        .success();

    let otlp = "otlp: {endpoint: 'https://127.0.0.1:4317', tls: {ca_file: otlp-tls/ca.crt, cert_file: otlp-tls/tls.crt, key_file: otlp-tls/tls.key}}";
    let enabled = ["prometheusRule", "dashboards", "networkPolicy", "podMonitor"]
        .map(|part| format!("{part}: {{enabled: true}}\n"))
        .concat();
    let (pod, files) = cluster.install("full", &format!(
        "{enabled}config: {{{otlp}, window: 30s, workloads: {{max: 100000}}, labels: {{static: {{rack: 12}}}}}}\n\
         otlp: {{tlsSecret: certs, headersSecret: token}}\nweb: {{tlsSecret: certs, config: {{basic_auth_users: {{me: '{}'}}}}}}\n\
         gpu: {{nvidia: true, mapWorkloads: true}}\nruntimeClassName: nvidia\nsysAdmin: true",
        bcrypt::hash("secret", 4).unwrap()
    ));
    let web = fs::read_to_string(files.folder().join("web.yaml")).unwrap();
    files.write("web.yaml", &web.replace("/etc/papi-exporter/", ""));
    files.run(&["check", "--web.config.file=web.yaml"]).success();
    let container = &pod["spec"]["containers"][0];
    assert_eq!(
        [
            &container["livenessProbe"]["httpGet"]["scheme"],
            &container["securityContext"]["capabilities"]["add"][2]
        ],
        ["HTTPS", "SYS_ADMIN"]
    );
    assert!(!container["resources"].to_string().contains("gpu"));
    let endpoint = &cluster.run("kubectl get podmonitor full-papi-exporter -o json").json()["spec"]["podMetricsEndpoints"]
        [0];
    assert_eq!(
        (&endpoint["honorLabels"], &endpoint["relabelings"][0]["targetLabel"]),
        (&true.into(), &"instance".into())
    );
    assert_eq!(
        cluster.run("kubectl get configmap -l grafana_dashboard=1 -o name").success().lines().count(),
        4
    );
    assert!(
        cluster.run("kubectl get prometheusrule -o json").json()["items"][0]["spec"]["groups"][1]["rules"][0]
            ["alert"]
            .is_string()
    );
    cluster
        .install(
            "service",
            "serviceMonitor: {enabled: true, endpoint: {interval: 15s}}\nallowWorkloads: true",
        )
        .1
        .run(&["check"])
        .success();

    let page = include_str!("../../docs/kubernetes.md");
    cluster.install("documented", page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap());

    // As the notes say, Pod Security's baseline admits no pod until the label is changed.
    cluster.run("kubectl label namespace default pod-security.kubernetes.io/enforce=baseline").success();
    let notes = cluster.run("helm install guarded CHART").success();
    eventually(|| cluster.run("kubectl get events").stdout, |events| events.contains("violates PodSecurity"));
    cluster.run(notes.lines().find(|line| line.contains("kubectl label")).unwrap().trim()).success();
    eventually(|| cluster.run("kubectl get pods -o name").stdout, |pods| pods.contains("guarded"));
}
