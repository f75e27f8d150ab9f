//! Prometheus metrics. Labels come from enums only, so their number is bounded.

use crate::Delivery;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use std::time::Duration;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    decisions: Family<Labels<2>, Counter>,
    seconds: Histogram,
    reloads: Family<Labels<1>, Counter>,
    pub unrecorded: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let (decisions, reloads) = (Family::default(), Family::default());
        let seconds = Histogram::new(exponential_buckets(0.0001, 4.0, 9));
        let mut registry = Registry::with_prefix("a2a_defend_egress");
        registry.register("decisions", "Deliveries by decision and reason code", decisions.clone());
        registry.register("decision_seconds", "Time to decide, DNS included", seconds.clone());
        registry.register("policy_reloads", "Policy reloads by result", reloads.clone());
        let unrecorded = Counter::default();
        registry.register("unrecorded", "Decisions that got no record", unrecorded.clone());
        Self { registry, decisions, seconds, reloads, unrecorded }
    }

    pub fn count(&self, delivery: &Delivery, took: Duration) {
        let code = delivery.code.map_or("", |code| code.name());
        self.decisions
            .get_or_create(&[("decision", delivery.decision.name()), ("code", code)])
            .inc();
        self.seconds.observe(took.as_secs_f64());
    }

    pub fn count_reload(&self, loaded: bool) {
        self.reloads.get_or_create(&[("result", if loaded { "loaded" } else { "rejected" })]).inc();
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
