//! Lets what an agent's card decides be replaced while Envoy runs, with no connection dropped.

use super::bootstrap::GRPC_CLUSTER;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

const MANAGER: &str = "/static_resources/listeners/0/filter_chains/0/filters/0/typed_config";

/// Moves the filter and the gRPC cluster of a rendered bootstrap into files in `dir`. An Envoy that
/// was started on what is left follows each later call.
pub fn move_to_watched_files(bootstrap: &mut Value, dir: &Path) -> Result<()> {
    let manager = bootstrap.pointer_mut(MANAGER).context("the bootstrap has no agent listener")?;
    // A static route may otherwise name only a static cluster.
    manager["route_config"]["validate_clusters"] = false.into();
    let filter = manager["http_filters"][0].take();
    let (name, kind) = (filter["name"].clone(), filter["typed_config"]["@type"].clone());
    let source = publish(&dir.join("filter.json"), "core.v3.TypedExtensionConfig", filter)?;
    manager["http_filters"][0] =
        json!({"name": name, "config_discovery": {"config_source": source, "type_urls": [kind]}});

    let clusters = bootstrap["static_resources"]["clusters"].as_array_mut();
    let grpc = clusters
        .and_then(|list| list.extract_if(.., |cluster| cluster["name"] == GRPC_CLUSTER).next())
        .context("the bootstrap has no gRPC cluster")?;
    let source = publish(&dir.join("clusters.json"), "cluster.v3.Cluster", grpc)?;
    bootstrap["dynamic_resources"] = json!({"cds_config": source});
    bootstrap["node"] = json!({"id": "a2a-defend", "cluster": "a2a-defend"});
    Ok(())
}

/// Returns the configuration source that reads it.
fn publish(path: &Path, kind: &str, mut resource: Value) -> Result<Value> {
    resource["@type"] = format!("type.googleapis.com/envoy.config.{kind}").into();
    // Envoy watches for a move.
    let next = path.with_extension("next");
    fs::write(&next, json!({"resources": [resource]}).to_string())?;
    fs::rename(next, path)?;
    Ok(json!({"path_config_source": {"path": path}}))
}
