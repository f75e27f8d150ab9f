//! The ledger's HTTP interface: `POST /v1/records`, `POST /v1/owners` and `GET /healthz`.

use crate::authority::Authority;
use crate::store::{Batch, IngestError};
use crate::{Signer, Store, Writer, Writers};
use a2a_defend::chain::{Acknowledgement, Direction, Presence, RECORDS_PATH};
use a2a_defend::checks::ownership::{OWNERS_PATH, Question};
use anyhow::Result;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

const MAX_BATCH_BYTES: usize = 4 << 20;
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// How often an idle proxy is to call. It hears of a roll call only then.
const PROXY_POLL: Duration = Duration::from_millis(100);

type Failure = (StatusCode, String);

fn refuse(status: StatusCode, why: &str) -> Failure {
    (status, why.to_owned())
}

pub struct Server {
    pub store: Store,
    signer: Signer,
    pub(crate) writers: Writers,
    authority: Authority,
    /// How often an idle writer is to call, which bounds how long a close takes.
    poll: Duration,
    /// Queues our own writes in order, rather than leaving them to poll the database's lock.
    turn: Mutex<()>,
    is_closing: AtomicBool,
    closed_epochs: watch::Sender<usize>,
    is_failing: AtomicBool,
    warn: Box<dyn Fn(&str) + Send + Sync>,
}

impl Server {
    pub fn new(
        store: Store,
        signer: Signer,
        writers: Writers,
        poll: Duration,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            signer,
            writers,
            authority: Authority::new(),
            poll,
            turn: Mutex::new(()),
            is_closing: false.into(),
            closed_epochs: watch::Sender::new(0),
            is_failing: false.into(),
            warn: Box::new(warn),
        })
    }

    /// Asks every writer to end its epoch, and completes when `epochs` of them have.
    pub async fn close_epochs(&self, epochs: usize) {
        self.is_closing.store(true, Ordering::SeqCst);
        let _ = self.closed_epochs.subscribe().wait_for(|&closed| closed >= epochs).await;
    }

    /// Prunes now and then every hour.
    pub async fn retain(self: Arc<Self>, age: Duration) {
        loop {
            if let Err(error) = self.store.prune(age, &self.signer).await {
                (self.warn)(&format!("the ledger was not pruned: {error:#}"));
            }
            tokio::time::sleep(Duration::from_secs(3600)).await;
        }
    }

    pub(crate) async fn answer(
        &self,
        request: Request<Incoming>,
        identity: Option<&str>,
    ) -> Result<String, Failure> {
        let is_question = match (request.method(), request.uri().path()) {
            (&Method::POST, RECORDS_PATH) => false,
            (&Method::POST, OWNERS_PATH) => true,
            (&Method::GET, "/healthz") => return Ok("ok\n".to_owned()),
            _ => return Err(refuse(StatusCode::NOT_FOUND, "no such path")),
        };
        let bearer = request
            .headers()
            .get("authorization")
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let writer = &*self
            .writers
            .authenticate(bearer, identity)
            .ok_or_else(|| refuse(StatusCode::UNAUTHORIZED, "unknown writer"))?;
        let proxy = request.headers().get(Presence::HEADER);
        let mut proxy = proxy.and_then(|value| Presence::from_header(value.to_str().ok()?));
        proxy.iter_mut().for_each(|proxy| proxy.agents.retain(|agent| writer.may_write(agent)));
        let body = timeout(PATIENCE, Limited::new(request.into_body(), MAX_BATCH_BYTES).collect())
            .await
            .ok()
            .and_then(Result::ok);
        let body = body
            .ok_or_else(|| {
                refuse(StatusCode::PAYLOAD_TOO_LARGE, "a batch has 4 MiB and 30 s at most")
            })?
            .to_bytes();
        match is_question {
            true => self.answer_question(&body, writer).await,
            false => self.take_batch(&body, writer, proxy).await,
        }
    }

    /// Warns once for each outage.
    fn storage_failure(&self, error: anyhow::Error) -> Failure {
        self.authority.note_outage();
        if !self.is_failing.swap(true, Ordering::SeqCst) {
            (self.warn)(&format!("the ledger cannot store records: {error:#}"));
        }
        refuse(StatusCode::SERVICE_UNAVAILABLE, "the ledger cannot store records")
    }

    async fn take_batch(
        &self,
        body: &[u8],
        writer: &Writer,
        proxy: Option<Presence>,
    ) -> Result<String, Failure> {
        let stored = async {
            let text = str::from_utf8(body)
                .map_err(|_| IngestError::Malformed("the batch is not UTF-8"))?;
            let batch = Batch::parse(text)?;
            let mut owners = Vec::new();
            if !batch.records.is_empty() {
                let _turn = self.turn.lock().await;
                owners = self.store.ingest(&batch, writer, &self.signer).await?;
            }
            let last = batch.records.last().map(|last| (last.link.sequence, last.entry.direction));
            let roll_call = match (proxy.as_ref(), last) {
                (Some(proxy), Some((_, Direction::Close))) => {
                    self.store.note_departure(proxy).await.map(|()| 0)?
                }
                (Some(proxy), _) if !self.is_closing.load(Ordering::SeqCst) => {
                    self.store.note_presence(proxy).await?
                }
                _ => 0,
            };
            Ok((last, roll_call, owners))
        };
        let (last, roll_call, owners) = stored.await.map_err(|error| match error {
            IngestError::Malformed(why) => refuse(StatusCode::BAD_REQUEST, why),
            IngestError::Forbidden(why) => refuse(StatusCode::FORBIDDEN, why),
            IngestError::Storage(error) => self.storage_failure(error),
        })?;
        if let Some((_, direction)) = last {
            self.is_failing.store(false, Ordering::SeqCst);
            self.closed_epochs
                .send_modify(|closed| *closed += usize::from(direction == Direction::Close));
        }
        let answer = Acknowledgement {
            through: last.map_or(0, |(sequence, _)| sequence),
            close: self.is_closing.load(Ordering::SeqCst),
            poll_ms: proxy.map_or(self.poll, |_| self.poll.min(PROXY_POLL)).as_millis() as u64,
            roll_call,
            owners,
        };
        Ok(serde_json::to_string(&answer).unwrap_or_default())
    }

    async fn answer_question(&self, body: &[u8], writer: &Writer) -> Result<String, Failure> {
        let question = serde_json::from_slice::<Question>(body).ok();
        let question = (question.filter(|question| question.tasks.len() <= Question::MAX_TASKS))
            .ok_or_else(|| refuse(StatusCode::BAD_REQUEST, "that is not a question"))?;
        if !writer.may_write(&question.agent) {
            return Err(refuse(StatusCode::FORBIDDEN, "the writer may not ask for this agent"));
        }
        let answered = async {
            let Some(answer) = self.authority.owners(&self.store, &question).await? else {
                return Ok(None);
            };
            if question.claim(&answer).is_none()
                && !(question.token.is_some() && question.goes_on(&answer))
            {
                return Ok(Some(answer));
            }
            let _turn = match self.store.has_one_writer() {
                true => Some(self.turn.lock().await),
                false => None,
            };
            self.store.claim_and_spend(&question, answer).await.map(Some)
        };
        let answer = answered.await.map_err(|error| self.storage_failure(error))?;
        let answer = answer.ok_or_else(|| {
            refuse(StatusCode::SERVICE_UNAVAILABLE, "a proxy has records to ship")
        })?;
        Ok(serde_json::to_string(&answer).unwrap_or_default())
    }
}
