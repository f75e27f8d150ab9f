//! One HTTP stream.

use crate::Plugin;
use crate::envoy::{self, Envoy};
use crate::timers::Alarm;
use a2a_defend::chain::Direction;
use a2a_defend::checks::ownership::OWNERS_PATH;
use a2a_defend::exchange::{Exchange, Flow, Outcome, Step};
use proxy_wasm::traits::{Context, HttpContext};
use proxy_wasm::types::{Action, BufferType, MapType, Status};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

/// A long stream's access log line has its first records, and then only a refusal.
const MAX_LOGGED_REPLY_BYTES: usize = 32 << 10;

/// A module can end a stream only by resetting it, which would also drop the error before that.
const BEFORE_RESET: Duration = Duration::from_secs(1);

pub struct Stream {
    id: u32,
    began: Duration,
    /// Whether the request's body has a deadline.
    is_watched: bool,
    plugin: Rc<Plugin>,
    exchange: Exchange,
    /// The bytes that Envoy holds in each direction. Trailers end a body without saying its size.
    request_held: usize,
    /// `None` while Envoy has no buffer that we could replace.
    reply_held: Option<usize>,
    reply_records: String,
    /// What waits for the ledger's answer.
    asking: Direction,
}

fn read_reply(range: Range<usize>) -> Vec<u8> {
    envoy::read_buffer(BufferType::HttpResponseBody, range)
}

impl Stream {
    pub fn new(id: u32, plugin: Rc<Plugin>) -> Self {
        Self {
            id,
            began: plugin.timers.now(),
            is_watched: false,
            plugin,
            exchange: Exchange::default(),
            request_held: 0,
            reply_held: None,
            reply_records: String::new(),
            asking: Direction::Request,
        }
    }

    fn report(&mut self, outcome: Outcome) {
        if !outcome.is_routine {
            self.plugin.metrics.count(&outcome.verdict, self.plugin.guard.policy().modes);
        }
        if outcome.direction == Direction::Request {
            envoy::publish_record(outcome.direction, &outcome.record);
        } else if self.reply_records.is_empty() {
            self.reply_records = outcome.record;
        } else if self.reply_records.len() < MAX_LOGGED_REPLY_BYTES
            || outcome.verdict.reason().is_some()
        {
            self.reply_records.push_str(&outcome.record);
        }
    }

    fn carry_out(&mut self, step: Step, headers: MapType) -> Action {
        step.outcomes.into_iter().for_each(|outcome| self.report(outcome));
        let edit = || envoy::edit_headers(headers, &step.edits);
        let direction = match headers {
            MapType::HttpRequestHeaders => Direction::Request,
            _ => Direction::Reply,
        };
        let action = or_reset(match step.flow {
            Flow::Refuse(refusal) => envoy::send_refusal(&refusal).map(|()| Action::Pause),
            Flow::Hold => edit().map(|()| Action::Pause),
            Flow::Forward => edit().map(|()| Action::Continue),
            Flow::Replace(body) => edit().and_then(|()| self.replace_reply(&body)),
            Flow::Abort(body) => {
                self.plugin.timers.set(
                    self.id,
                    self.plugin.timers.now() + BEFORE_RESET,
                    Alarm::Reset,
                );
                self.replace_reply(&body)
            }
            Flow::Ask(question) => edit().map(|()| self.ask(direction, &question)),
        });
        match direction {
            Direction::Request => self.watch_body(),
            _ if action == Action::Continue => self.reply_held = None,
            _ => {}
        }
        action
    }

    fn watch_body(&mut self) {
        let (timers, deadline) = (
            &self.plugin.timers,
            self.exchange.body_deadline(&self.plugin.guard, self.request_held),
        );
        match deadline {
            Some((patience, binding)) => {
                timers.set(self.id, self.began + patience, Alarm::Refuse(binding))
            }
            None if self.is_watched => drop(timers.cancel(self.id)),
            None => {}
        }
        self.is_watched = deadline.is_some();
    }

    fn replace_reply(&self, body: &[u8]) -> Result<Action, Status> {
        let replace = |held| envoy::replace_buffer(BufferType::HttpResponseBody, held, body);
        self.reply_held.map_or(Ok(()), replace).map(|()| Action::Continue)
    }

    fn ask(&mut self, direction: Direction, question: &[u8]) -> Action {
        self.asking = direction;
        let ledger = self.plugin.guard.policy().ledger.as_ref();
        match ledger.map(|ledger| envoy::post_to_ledger(ledger, OWNERS_PATH, None, question)) {
            Some(Ok(_)) => Action::Pause,
            _ => self.hear(None),
        }
    }

    fn hear(&mut self, answer: Option<&[u8]>) -> Action {
        let step =
            self.exchange.on_answer(&self.plugin.guard, &Envoy::default(), answer, read_reply);
        self.carry_out(
            step,
            match self.asking {
                Direction::Reply => MapType::HttpResponseTrailers,
                _ => MapType::HttpRequestHeaders,
            },
        )
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.plugin.timers.cancel(self.id);
    }
}

fn or_reset(result: Result<Action, Status>) -> Action {
    result.unwrap_or_else(|status| {
        log::error!("a2a-defend: a hostcall failed with {status:?}; resetting the stream");
        envoy::reset_stream();
        Action::Pause
    })
}

impl Context for Stream {
    fn on_http_call_response(
        &mut self,
        _token: u32,
        headers: usize,
        size: usize,
        _trailers: usize,
    ) {
        if self.hear(envoy::callout_answer(headers, size).ok().as_deref()) == Action::Continue {
            or_reset(envoy::resume(self.asking).map(|()| Action::Continue));
        }
    }
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _count: usize, end: bool) -> Action {
        let step = envoy::with_headers(MapType::HttpRequestHeaders, |headers| {
            self.exchange.on_request_headers(&self.plugin.guard, &Envoy::default(), headers, end)
        });
        self.carry_out(step, MapType::HttpRequestHeaders)
    }

    fn on_http_request_body(&mut self, held: usize, end: bool) -> Action {
        self.request_held = held;
        let read = || envoy::read_buffer(BufferType::HttpRequestBody, 0..held);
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
        if std::mem::take(&mut self.is_watched)
            && self.plugin.timers.cancel(self.id) == Some(Alarm::Rung)
            && let Some(outcome) = self.exchange.on_slow_body(&self.plugin.guard, &Envoy::default())
        {
            self.report(outcome);
        }
        if self.exchange.ignores_reply() {
            return Action::Continue;
        }
        let step = envoy::with_headers(MapType::HttpResponseHeaders, |headers| {
            self.exchange.on_reply_headers(&self.plugin.guard, &Envoy::default(), headers, end)
        });
        self.carry_out(step, MapType::HttpResponseHeaders)
    }

    fn on_http_response_body(&mut self, held: usize, end: bool) -> Action {
        self.reply_held = Some(held);
        let step = self.exchange.on_reply_body(
            &self.plugin.guard,
            &Envoy::default(),
            held,
            end,
            read_reply,
        );
        self.carry_out(step, MapType::HttpResponseHeaders)
    }

    fn on_http_response_trailers(&mut self, _count: usize) -> Action {
        if self.exchange.ignores_reply() {
            return Action::Continue;
        }
        let (guard, held) = (&self.plugin.guard, self.reply_held.unwrap_or(0));
        let step = envoy::with_headers(MapType::HttpResponseTrailers, |trailers| {
            self.exchange.on_reply_trailers(guard, &Envoy::default(), trailers, held, read_reply)
        });
        self.carry_out(step, MapType::HttpResponseTrailers)
    }

    fn on_log(&mut self) {
        if let Some(outcome) = self.exchange.on_done(&self.plugin.guard, &Envoy::default()) {
            self.report(outcome);
        }
        if !self.reply_records.is_empty() {
            envoy::publish_record(Direction::Reply, &self.reply_records);
        }
    }
}
