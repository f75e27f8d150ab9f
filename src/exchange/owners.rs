//! The last step before a call goes on: who owns what it names, and spending its single-use token.
//! Both change what the whole fleet may do, so with a ledger they are one question to it.

use super::{Exchange, Flow};
use crate::a2a::{Operation, Reply};
use crate::chain::{self, Entry};
use crate::checks::ownership::{
    CONTEXT, ContextQuestion, Key, Namespace, Ownership, Question, TASK, TaskRule, known_owner,
    task_not_found,
};
use crate::{Code, Decision, Finding, Guard, Host, Verdict};
use std::borrow::Cow;
use std::sync::atomic::Ordering;

/// With three keys for each, they fit one question.
const MAX_REFERENCES: usize = 3000;

impl Exchange {
    /// Whether what this exchange makes belongs to someone.
    pub(super) fn has_owner(&self, guard: &Guard) -> bool {
        guard.policy.ownership != Ownership::Delegated
            && self.principal.is_some()
            && !self.is_offline
    }

    fn is_send(&self) -> bool {
        matches!(self.call.operation, Some(Operation::Send | Operation::Stream))
    }

    pub(super) fn empty_question(&self, guard: &Guard) -> Question {
        Question {
            agent: guard.policy.agent.clone(),
            epoch: 0,
            awaits_own: 0,
            caller: self
                .principal
                .as_ref()
                .map_or_else(|| Key::of_caller("", ""), |caller| caller.key()),
            tasks: Vec::new(),
            rule: match guard.policy.ownership {
                Ownership::Adopt => TaskRule::OwnOrFree,
                _ => TaskRule::Own,
            },
            context: None,
            token: None,
            announces: false,
            is_advisory: self.administers_tasks
                || guard.policy.modes.decide(Code::TaskNotFound) != Decision::Deny,
        }
    }

    /// What has to be known of the ids in the call, if it has any.
    fn question_about_ids(
        &self,
        guard: &Guard,
        host: &dyn Host,
    ) -> Result<Option<Question>, Finding> {
        let call = &self.call;
        let Some(operation) = call.operation.filter(|_| self.has_owner(guard)) else {
            return Ok(None);
        };
        if operation.names_task() && call.task_id.is_none() {
            return Err(task_not_found());
        }
        if call.task_id.is_none() && call.context_id.is_none() && call.reference_task_ids.is_empty()
        {
            return Ok(None);
        }
        if call.reference_task_ids.len() > MAX_REFERENCES {
            let detail = format!("the message refers to over {MAX_REFERENCES} tasks");
            return Err(Code::TooManyTasks.because(detail));
        }
        let tenant = call.tenant.as_deref().map(Entry::id);
        let space = Namespace::new(&guard.policy.agent, tenant.as_deref());
        let tasks = call.task_id.iter().chain(&call.reference_task_ids);
        let tasks = tasks.filter(|id| !id.is_empty() && !self.administers_tasks);
        let context =
            call.context_id.as_deref().map(|id| Entry::id(id.trim())).map(|id| ContextQuestion {
                key: space.context(&id),
                without_tenant: space.context_without_tenant(&id),
                claims: operation != Operation::ListTasks,
            });
        let mut question = Question { context, ..self.empty_question(guard) };
        for id in tasks.map(|id| Entry::id(id)) {
            let task = space.task(&id);
            question.tasks.push(task);
            if question.rule == TaskRule::OwnOrFree
                && known_owner(task, host) != Some(question.caller)
            {
                question.tasks.extend(space.task_elsewhere(&id));
            }
        }
        Ok(Some(question))
    }

    /// Settles what the proxy can by itself, and returns what is left for the ledger.
    pub(super) fn consult_owners(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        verdict: &mut Verdict,
    ) -> Option<Question> {
        let mut question = verdict.check(self.question_about_ids(guard, host)).flatten();
        let token = self.token.as_ref().filter(|token| token.once && !self.token_is_spent);
        if token.is_some() {
            super::admission::check_recordable(guard, host, verdict);
        }
        if verdict.reason().is_some() {
            return None;
        }
        if guard.policy.ledger.is_none() || self.is_offline {
            let question = question?;
            match question.answer_from_table(host) {
                Some(_) if self.administers_tasks => {}
                Some(answer) => verdict.extend(question.findings(&answer)),
                None => verdict.add(unavailable()),
            }
            return None;
        }
        if let Some(token) =
            token.and_then(|token| verdict.check(token.to_spend(host.now().as_secs())))
        {
            question.get_or_insert_with(|| self.empty_question(guard)).token = Some(token);
        }
        if self.is_send() && self.has_owner(guard) && !guard.is_announced.load(Ordering::Relaxed) {
            question.get_or_insert_with(|| self.empty_question(guard)).announces = true;
        }
        let mut question = question?;
        question.narrow(host);
        let objections = question.take_known_foreign(host);
        verdict.extend(objections.into_iter().filter(|_| !self.administers_tasks));
        (verdict.reason().is_none() && !question.is_empty()).then_some(question)
    }

    /// Takes the ledger's answer, or the lack of one.
    pub(super) fn hear_ledger(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        question: &Question,
        answer: Option<&[u8]>,
        verdict: &mut Verdict,
    ) {
        if question.announces {
            guard.set_announced();
        }
        let Some(answer) = answer.and_then(|body| question.read_answer(body, host)) else {
            let names_ids = !question.tasks.is_empty() || question.context.is_some();
            let no_ledger = || Code::TokenUnconfirmed.because("the ledger did not answer");
            verdict.extend(question.token.map(|_| no_ledger()));
            return verdict.extend(names_ids.then(unavailable));
        };
        if answer.token_was_spent {
            verdict.add(crate::checks::token::already_used());
        }
        if question.token.is_some() && question.goes_on(&answer) {
            // The ledger has the last word. The proxy's own copy only refuses a replay sooner.
            let _ = self.spend_token(guard, host);
        }
        if !self.administers_tasks {
            verdict.extend(question.findings(&answer));
        }
    }

    /// Spends a single-use token at this proxy, unless this exchange has done so.
    pub(super) fn spend_token(&mut self, guard: &Guard, host: &dyn Host) -> Result<(), Finding> {
        match self.token.as_ref().filter(|token| token.once) {
            Some(token) if !std::mem::replace(&mut self.token_is_spent, true) => {
                guard.policy.tokens.single_use.spend(token, host, host.now().as_secs())
            }
            _ => Ok(()),
        }
    }

    /// Takes the ids that the agent gave to a new task or context, and says which the caller owns.
    pub(super) fn take_new_ids(
        &mut self,
        guard: &Guard,
        reply: Reply<'_>,
    ) -> Vec<Cow<'static, str>> {
        let is_send = self.is_send();
        let mut creates = Vec::new();
        // No request could name a longer id, and a stream would keep it.
        let is_new = |known: &Option<String>, id: &String| {
            is_send && id.len() <= crate::a2a::MAX_ID_BYTES && known.as_ref() != Some(id)
        };
        if let Some(task) = reply.task_id.filter(|id| is_new(&self.call.task_id, id)) {
            self.call.task_id = Some(task);
            creates.push(TASK.into());
        } else if self.call.task_id.is_some() {
            // The context of a task that is continued is whoever's it was.
            return creates;
        }
        if let Some(context) = reply.context_id.filter(|id| is_new(&self.call.context_id, id)) {
            self.call.context_id = Some(context);
            creates.push(CONTEXT.into());
        }
        if self.has_owner(guard) { creates } else { Vec::new() }
    }
}

pub(super) fn ask(question: &mut Question, host: &dyn Host) -> Flow {
    question.epoch = chain::shipped_epoch(host).unwrap_or_default();
    if let Some(newest) = chain::newest_unshipped(host).filter(|_| question.may_be_forgotten(host))
    {
        question.awaits_own = newest;
    }
    Flow::Ask(serde_json::to_vec(question).unwrap_or_default())
}

pub(super) fn unavailable() -> Finding {
    Code::OwnerUnknown.because("the owner could not be looked up")
}
