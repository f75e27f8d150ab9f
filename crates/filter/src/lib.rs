//! The proxy-wasm adapter: Envoy's callbacks become events of an exchange, and its steps become
//! hostcalls. All decisions are made in the core.

#![cfg(target_family = "wasm")]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::indexing_slicing, clippy::string_slice)]

mod envoy;
mod metrics;
mod shipping;
mod stream;
mod timers;

use a2a_defend::chain::Shipper;
use a2a_defend::{Guard, Policy};
use metrics::Metrics;
use proxy_wasm::traits::{Context, HttpContext, RootContext};
use proxy_wasm::types::{ContextType, LogLevel};
use std::rc::Rc;
use std::time::Duration;

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::new(Root::default()));
}}

/// What the streams of one worker share under one policy.
struct Plugin {
    guard: Guard,
    metrics: Metrics,
    timers: timers::Timers,
}

#[derive(Default)]
struct Root {
    plugin: Option<Rc<Plugin>>,
    /// For outbound listeners, under `direction: both`.
    outbound: Option<Rc<Plugin>>,
    shipping: shipping::Shipping,
}

impl Context for Root {
    fn on_http_call_response(
        &mut self,
        _token: u32,
        headers: usize,
        body_size: usize,
        _trailers: usize,
    ) {
        if let Some(plugin) = &self.plugin {
            self.shipping
                .on_answer(plugin.guard.policy(), envoy::callout_answer(headers, body_size));
        }
    }
}

impl RootContext for Root {
    fn on_configure(&mut self, _size: usize) -> bool {
        match Policy::for_workload(&envoy::plugin_configuration(), envoy::workload().as_ref()) {
            Ok(policy) => {
                // This also runs in a VM that Envoy throws away, so work starts from the tick.
                let period =
                    policy.ledger.as_ref().map_or(Duration::from_millis(250), |_| Shipper::TICK);
                envoy::start_ticking(period);
                let plugin = |policy| {
                    Rc::new(Plugin {
                        guard: Guard::new(policy),
                        metrics: Metrics::default(),
                        timers: timers::Timers::new(period),
                    })
                };
                self.outbound = policy.outbound_side().map(plugin);
                self.plugin = Some(plugin(policy));
                true
            }
            Err(errors) => {
                errors.0.iter().for_each(|error| log::error!("a2a-defend policy: {error}"));
                false
            }
        }
    }

    fn on_tick(&mut self) {
        if let Some(plugin) = &self.plugin {
            self.shipping.on_tick(plugin.guard.policy());
            if plugin.timers.now() > Duration::from_secs(2) {
                plugin.guard.set_announced();
            }
        }
        self.plugin.iter().chain(&self.outbound).for_each(|plugin| plugin.timers.on_tick());
    }

    fn create_http_context(&self, id: u32) -> Option<Box<dyn HttpContext>> {
        let outbound = self.outbound.as_ref().filter(|_| envoy::is_outbound_listener());
        Some(Box::new(stream::Stream::new(id, Rc::clone(outbound.or(self.plugin.as_ref())?))))
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }
}
