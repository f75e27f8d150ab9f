//! A task list shows only the caller's own tasks.

use super::reply::{Stage, found, not_kept};
use super::{Exchange, Flow, Step};
use crate::a2a::{Operation, grpc, task_list};
use crate::chain::Entry;
use crate::checks::collusion::Scanner;
use crate::checks::ownership::{Key, Namespace, Question, TaskRule};
use crate::{Code, Decision, Finding, Guard, Host};
use std::ops::Range;

/// A list that waits for the ledger. Its bytes stay with the host.
pub(super) struct Asked {
    question: Question,
    /// The tasks that are known to be the caller's.
    own: Vec<Key>,
    message_bytes: usize,
}

impl Exchange {
    pub(super) fn filters_list(&self, guard: &Guard) -> bool {
        self.call.operation == Some(Operation::ListTasks)
            && self.has_owner(guard)
            && !self.administers_tasks
            && guard.policy.modes.decide(Code::TaskNotFound) == Decision::Deny
    }

    pub(super) fn on_list(&mut self, guard: &Guard, host: &dyn Host, page: &[u8]) -> Step {
        let mut question = Question { rule: TaskRule::Listed, ..self.empty_question(guard) };
        let listed = self.retain_tasks(guard, page, |task| {
            question.tasks.push(task);
            false
        });
        if let Err(fault) = listed {
            return self.refuse_list(guard, host, fault);
        }
        if question.tasks.len() > Question::MAX_TASKS {
            let detail = format!("the page has over {} tasks", Question::MAX_TASKS);
            return self.refuse_list(guard, host, Code::TooManyTasks.because(detail));
        }
        let own = question.narrow(host);
        if question.is_empty() || guard.policy.ledger.is_none() {
            return self.finish_list(guard, host, page, own);
        }
        let flow = super::owners::ask(&mut question, host);
        self.reply = Stage::Listing(Asked { question, own, message_bytes: page.len() }.into());
        flow.into()
    }

    pub(super) fn on_list_answer(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        answer: Option<&[u8]>,
        read: impl Fn(Range<usize>) -> Vec<u8>,
    ) -> Step {
        let Stage::Listing(asked) = std::mem::take(&mut self.reply) else {
            return Flow::Hold.into();
        };
        let Asked { question, mut own, message_bytes } = *asked;
        let Some(answer) = answer.and_then(|body| question.read_answer(body, host)) else {
            return self.refuse_list(guard, host, super::owners::unavailable());
        };
        own.extend(question.own_tasks(&answer));
        let start = self.grpc.map_or(0, |_| grpc::PREFIX_BYTES);
        match read(start..start + message_bytes) {
            page if page.len() == message_bytes => self.finish_list(guard, host, &page, own),
            _ => self.refuse_list(guard, host, not_kept()),
        }
    }

    /// Only what is left is judged, so that another's task can neither block the list nor show in
    /// its verdict.
    fn finish_list(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        page: &[u8],
        mut own: Vec<Key>,
    ) -> Step {
        own.sort_unstable();
        match self.retain_tasks(guard, page, |task| own.binary_search(&task).is_ok()) {
            Ok(cut) => {
                let shown = cut.as_deref().unwrap_or(page);
                let (verdict, evidence) =
                    self.judge_reply(guard, host, shown, false, Scanner::default());
                self.finish_reply(guard, host, verdict, evidence, cut)
            }
            Err(fault) => self.refuse_list(guard, host, fault),
        }
    }

    fn retain_tasks(
        &self,
        guard: &Guard,
        page: &[u8],
        mut keeps: impl FnMut(Key) -> bool,
    ) -> Result<Option<Vec<u8>>, Finding> {
        let tenant = self.call.tenant.as_deref().map(Entry::id);
        let space = Namespace::new(&guard.policy.agent, tenant.as_deref());
        task_list::retain(page, self.binding, &mut |id| keeps(space.task(&Entry::id(id))))
    }

    fn refuse_list(&mut self, guard: &Guard, host: &dyn Host, fault: Finding) -> Step {
        self.finish_reply(guard, host, found(guard, fault), None.into(), None)
    }
}
