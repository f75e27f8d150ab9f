//! The resources that `a2a-defend manifests` prints for Kubernetes.

use crate::process::{Process, Workdir};
use serde_json::Value;

pub struct Manifests(pub Vec<Value>);

impl Manifests {
    /// `args` start with `istio` or `envoy-gateway`.
    #[track_caller]
    pub fn print(policy: &Value, args: &[&str]) -> Self {
        let dir = Workdir::default();
        let policy = dir.write("policy.json", policy.to_string());
        let list = dir.stdout(&[&["manifests"], args, &["--json", "--policy", &policy]].concat());
        Self(serde_json::from_value(list.parse::<Value>().unwrap()["items"].take()).unwrap())
    }

    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |resource| resource["kind"] == kind)
    }

    #[track_caller]
    pub fn named<'a>(&'a self, kind: &'a str, name: &str) -> &'a Value {
        let found = self.all(kind).find(|resource| resource["metadata"]["name"] == name);
        found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
    }

    /// Runs one of our containers' commands in `dir`, beside the files of its ConfigMap. `changes`
    /// replace text in both, to move addresses to loopback.
    pub fn run(
        &self,
        pod: &Value,
        container: usize,
        dir: &Workdir,
        changes: &[(&str, &str)],
    ) -> Process {
        let own = [
            ("/etc/a2a-defend-tls", "."),
            ("/etc/a2a-defend", "."),
            ("/var/lib/a2a-defend", "state"),
        ];
        let changed = |text: &Value| {
            let text = text.as_str().unwrap().to_owned();
            own.iter().chain(changes).fold(text, |text, (old, new)| text.replace(old, new))
        };
        let files = &self.named("ConfigMap", pod["metadata"]["name"].as_str().unwrap())["data"];
        for (name, content) in files.as_object().unwrap() {
            if !dir.root().join(name).exists() {
                dir.write(name, changed(content));
            }
        }
        let words = pod["spec"]["template"]["spec"]["containers"][container]["command"].as_array();
        let words: Vec<String> = words.unwrap().iter().map(changed).collect();
        let mut command = match words[0].as_str() {
            "envoy" => std::process::Command::new(crate::process::envoy_path()),
            _ => dir.command(&[]),
        };
        Process::start(command.args(&words[1..]).current_dir(dir.root()))
    }
}
