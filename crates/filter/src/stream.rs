//! One HTTP stream.

use crate::Plugin;
use crate::envoy::{self, Envoy};
use a2a_defend::exchange::{Exchange, Flow, Outcome, Step};
use proxy_wasm::traits::{Context, HttpContext};
use proxy_wasm::types::{Action, BufferType, MapType, Status};
use std::rc::Rc;

pub struct Stream {
    plugin: Rc<Plugin>,
    exchange: Exchange,
    /// The bytes that Envoy holds in each direction. Trailers end a body without saying its size.
    request_held: usize,
    reply_held: usize,
}

impl Stream {
    pub fn new(plugin: Rc<Plugin>) -> Self {
        Self { plugin, exchange: Exchange::default(), request_held: 0, reply_held: 0 }
    }

    fn report(&self, outcome: &Outcome) {
        self.plugin.metrics.count(&outcome.verdict);
        envoy::publish_record(outcome.direction, &outcome.record);
    }

    fn carry_out(&mut self, step: Step, headers: MapType) -> Action {
        if let Some(outcome) = &step.outcome {
            self.report(outcome);
        }
        let result = match step.flow {
            Flow::Refuse(refusal) => envoy::send_refusal(&refusal).map(|()| Action::Pause),
            Flow::Hold => envoy::edit_headers(headers, &step.edits).map(|()| Action::Pause),
            Flow::Forward => envoy::edit_headers(headers, &step.edits).map(|()| Action::Continue),
            Flow::Replace(body) => {
                envoy::replace_buffer(BufferType::HttpResponseBody, self.reply_held, &body)
                    .map(|()| Action::Continue)
            }
        };
        or_reset(result)
    }
}

fn or_reset(result: Result<Action, Status>) -> Action {
    result.unwrap_or_else(|status| {
        log::error!("a2a-defend: a hostcall failed with {status:?}; resetting the stream");
        envoy::reset_stream();
        Action::Pause
    })
}

impl Context for Stream {}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _count: usize, end: bool) -> Action {
        let step = envoy::with_headers(MapType::HttpRequestHeaders, |headers| {
            self.exchange.on_request_headers(&self.plugin.guard, &Envoy::default(), headers, end)
        });
        self.carry_out(step, MapType::HttpRequestHeaders)
    }

    fn on_http_request_body(&mut self, held: usize, end: bool) -> Action {
        self.request_held = held;
        let read = || envoy::read_buffer(BufferType::HttpRequestBody, held);
        let step =
            self.exchange.on_request_body(&self.plugin.guard, &Envoy::default(), held, end, read);
        self.carry_out(step, MapType::HttpRequestHeaders)
    }

    /// With trailers no body callback sees the end, and continuing here would release the body.
    fn on_http_request_trailers(&mut self, _count: usize) -> Action {
        let edits = envoy::with_headers(MapType::HttpRequestTrailers, |trailers| {
            Exchange::request_trailer_edits(&self.plugin.guard, trailers)
        });
        let edited = envoy::edit_headers(MapType::HttpRequestTrailers, &edits);
        or_reset(edited.map(|()| self.on_http_request_body(self.request_held, true)))
    }

    fn on_http_response_headers(&mut self, _count: usize, end: bool) -> Action {
        if self.exchange.ignores_reply() {
            return Action::Continue;
        }
        let step = envoy::with_headers(MapType::HttpResponseHeaders, |headers| {
            self.exchange.on_reply_headers(&self.plugin.guard, &Envoy::default(), headers, end)
        });
        self.carry_out(step, MapType::HttpResponseHeaders)
    }

    fn on_http_response_body(&mut self, held: usize, end: bool) -> Action {
        self.reply_held = held;
        let read = || envoy::read_buffer(BufferType::HttpResponseBody, held);
        let step =
            self.exchange.on_reply_body(&self.plugin.guard, &Envoy::default(), held, end, read);
        self.carry_out(step, MapType::HttpResponseHeaders)
    }

    fn on_http_response_trailers(&mut self, _count: usize) -> Action {
        match self.exchange.holds_reply() {
            true => self.on_http_response_body(self.reply_held, true),
            false => Action::Continue,
        }
    }

    fn on_log(&mut self) {
        if let Some(outcome) = self.exchange.on_done(&self.plugin.guard, &Envoy::default()) {
            self.report(&outcome);
        }
    }
}
