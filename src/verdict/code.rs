//! The table of reason codes. `docs/reason-codes.md` is generated from it.

use super::status::*;
use super::{Finding, Phase, Severity, named_enum};
use serde::{Deserialize, Serialize};

macro_rules! codes {
    ($($phase:ident { $($code:ident = $name:literal, $severity:ident, $status:ident, $advice:literal;)* })*) => {
        named_enum! {
            /// The stable identity of a finding.
            Code { $($(#[doc = $advice] $code = $name,)*)* }
        }

        impl Code {
            /// The phase that reports it.
            pub const fn phase(self) -> Phase {
                match self { $($(Self::$code => Phase::$phase,)*)* }
            }

            /// How much it weighs.
            pub const fn severity(self) -> Severity {
                match self { $($(Self::$code => Severity::$severity,)*)* }
            }

            /// How a refusal for it is spelt.
            pub const fn status(self) -> Status {
                match self { $($(Self::$code => $status,)*)* }
            }

            /// A sentence that says what to change.
            pub const fn advice(self) -> &'static str {
                match self { $($(Self::$code => $advice,)*)* }
            }
        }
    };
}

codes! {
    Parse {
        UnknownPath = "parse.unknown_path", Deny, NO_PATH,
            "Use an A2A method and path, or list the path under `endpoints` in the policy.";
        AmbiguousPath = "parse.ambiguous_path", Deny, BAD_REQUEST,
            "Spell the path and query plainly: no dot segments, semicolons or needless escapes.";
        AmbiguousHeader = "parse.ambiguous_header", Deny, BAD_REQUEST,
            "Send each header once, and none that overrides the method, path or protocol.";
        MediaType = "parse.media_type", Deny, BAD_MEDIA,
            "Send `application/json` or `application/a2a+json` in UTF-8, or `application/grpc` to a gRPC method.";
        EncodedBody = "parse.encoded_body", Deny, BAD_CODEC,
            "Send the body uncompressed.";
        UnexpectedBody = "parse.unexpected_body", Deny, BAD_REQUEST,
            "Send a body only with POST.";
        TooLarge = "parse.too_large", Deny, TOO_LARGE,
            "Send large files by URL, or raise `limits.max_body_bytes` and Envoy's buffer limit.";
        TooSlow = "parse.too_slow", Deny, TOO_SLOW,
            "Send the body within 15 seconds, and one more for each 4 KiB, and within Envoy's `request_timeout`.";
        TooDeep = "parse.too_deep", Deny, BAD_REQUEST,
            "Flatten the JSON, or raise `limits.max_depth`.";
        Incomplete = "parse.incomplete", Deny, BAD_REQUEST,
            "Send the whole body.";
        BodyUnread = "parse.body_unread", Note, BAD_REQUEST,
            "The path alone authorised the call, and the agent may have run it. Hold headers to prevent that.";
        InvalidJson = "parse.invalid_json", Deny, NOT_JSON,
            "Send one JSON document (RFC 8259) in UTF-8.";
        InvalidProtobuf = "parse.invalid_protobuf", Deny, NOT_PROTOBUF,
            "Send one proto3 message in one gRPC frame.";
        Batch = "parse.batch", Deny, BAD_REQUEST,
            "Send one call in each request.";
        Envelope = "parse.envelope", Deny, BAD_REQUEST,
            "Send `jsonrpc` (\"2.0\"), `id`, `method`, `params` and nothing else.";
        UnknownMethod = "parse.unknown_method", Deny, NO_METHOD,
            "Use a method of A2A 1.0 or 0.3.";
        DuplicateKey = "parse.duplicate_key", Deny, BAD_REQUEST,
            "Give each field once, in one spelling.";
        AmbiguousField = "parse.ambiguous_field", Deny, BAD_REQUEST,
            "Spell protocol fields in camelCase or snake_case, exactly.";
        WrongType = "parse.wrong_type", Deny, BAD_PARAMS,
            "Give the field the type that the A2A schema sets.";
        IdMismatch = "parse.id_mismatch", Deny, BAD_PARAMS,
            "Name the same task, context and tenant in the path, the query and the body.";
        IdTooLong = "parse.id_too_long", Deny, BAD_PARAMS,
            "Use a shorter task, context or tenant id.";
        OperationMismatch = "parse.operation_mismatch", Deny, BAD_PARAMS,
            "Send the body to the path or method that it belongs to.";
        Schema = "parse.schema", Deny, BAD_PARAMS,
            "Make the message follow the A2A schema.";
        ReplyUnreadable = "reply.unreadable", Deny, BAD_REPLY,
            "Have the agent answer uncompressed, with JSON in UTF-8, server-sent events or protobuf.";
        ReplyTooLarge = "reply.too_large", Deny, BAD_REPLY,
            "Have the agent give large files by URL, or raise `limits.max_reply_bytes` and Envoy's buffer limit.";
    }
    Auth {
        NoCredentials = "auth.missing_credentials", Deny, ANONYMOUS,
            "Present a credential from a source that `callers` lists; by default, a capability token.";
        InvalidJwt = "auth.invalid_jwt", Deny, ANONYMOUS,
            "Present a current JWT for this audience, signed by a key under `callers.jwt`.";
        UntrustedPeer = "auth.untrusted_peer", Deny, ANONYMOUS,
            "Connect with a SPIFFE identity from `callers.mtls.trust_domains`.";
        TaskNotFound = "ownership.task_not_found", Deny, NO_TASK,
            "Name a task that this caller created, with the same tenant.";
        ForeignTask = "ownership.foreign_task", Note, NO_TASK,
            "The task exists and is another caller's. Only the record says so.";
        ForeignContext = "ownership.foreign_context", Deny, BAD_PARAMS,
            "Name a context of this caller's, a new random id, or none.";
        TooManyTasks = "ownership.too_many_tasks", Deny, BAD_PARAMS,
            "Name fewer tasks in a message or a page.";
        OwnerUnknown = "ownership.unavailable", Deny, RETRY,
            "Retry; if it persists, check that every proxy reaches the ledger.";
    }
    Token {
        TokenMissing = "token.missing", Deny, ANONYMOUS,
            "Send a capability token as `Authorization: Bearer` or `X-A2A-Capability`, or list the caller under `grants`.";
        TokenMalformed = "token.malformed", Deny, ANONYMOUS,
            "Send a token as `a2a-defend token` makes it.";
        TokenUnknownIssuer = "token.unknown_issuer", Deny, ANONYMOUS,
            "Get the token from an issuer under `tokens.issuers`.";
        TokenBadSignature = "token.bad_signature", Deny, ANONYMOUS,
            "Sign the token with a current key of its issuer.";
        TokenExpired = "token.expired", Deny, ANONYMOUS,
            "Get a new token.";
        TokenNotYetValid = "token.not_yet_valid", Deny, ANONYMOUS,
            "Wait, or correct the issuer's clock.";
        TokenRevoked = "token.revoked", Deny, ANONYMOUS,
            "Get a token that `tokens.revoked` does not cover.";
        TokenSpent = "token.already_used", Deny, ANONYMOUS,
            "Get a new single-use token for each call.";
        TokenTableFull = "token.table_full", Deny, RETRY,
            "Retry later, issue single-use tokens with shorter lives, or raise `tokens.single_use_capacity`.";
        TokenUnconfirmed = "token.ledger_unavailable", Deny, RETRY,
            "Retry, and bring the ledger back: it decides whether a single-use token is fresh.";
        IssuerNotEntitled = "token.issuer_not_entitled", Deny, FORBIDDEN,
            "Use an issuer whose `subjects`, `agents` and `admin` cover the token.";
        SubjectMismatch = "token.subject_mismatch", Deny, FORBIDDEN,
            "Use a token issued to the authenticated caller.";
        ActionDenied = "token.action_denied", Deny, FORBIDDEN,
            "Use a token that grants the action, or add it to the caller's `grants`.";
        ResourceDenied = "token.resource_denied", Deny, FORBIDDEN,
            "Use a token whose resource covers the call.";
    }
    Webhook {
        InvalidUrl = "webhook.invalid_url", Deny, BAD_PARAMS,
            "Give a plain absolute URL that every parser reads alike, without user name or password.";
        ForbiddenScheme = "webhook.forbidden_scheme", Deny, BAD_PARAMS,
            "Use https, or see `webhooks.allow_http` and `files.schemes`.";
        ForbiddenPort = "webhook.forbidden_port", Deny, BAD_PARAMS,
            "Use a port meant for HTTP, or list this one under `allow_ports`.";
        PrivateAddress = "webhook.private_address", Deny, BAD_PARAMS,
            "Use a public address, or list the range under `allow_cidrs`.";
        PrivateHost = "webhook.private_host", Deny, BAD_PARAMS,
            "Use a public host name, or list this one under `allow_hosts`.";
        HostNotListed = "webhook.host_not_listed", Deny, BAD_PARAMS,
            "Use a host under `allow_hosts`.";
        NameNotFound = "egress.name_not_found", Deny, NO_ROUTE,
            "Use a name that has an address in DNS; search domains and the hosts file do not count.";
        DnsFailed = "egress.dns_failed", Deny, RETRY,
            "Retry; if it persists, check `egress.nameservers`.";
        ValidatorUnavailable = "egress.validator_unavailable", Deny, RETRY,
            "Retry; if it persists, check that the egress validator is running.";
        PinRejected = "egress.pin_rejected", Deny, FORBIDDEN,
            "Envoy's own check refused the validator's address: generate its configuration from the validator's policy.";
        Unreachable = "egress.unreachable", Deny, RETRY,
            "Check that the receiver is up, and has a certificate for its name.";
    }
    Card {
        CardUnverified = "card.unverified", Warn, BAD_CARD,
            "Pin the agent's key with `--card-public-key`, `cards.keys` or `cards.remote`.";
        CardUnsigned = "card.unsigned", Deny, BAD_CARD,
            "Have the agent sign its card (A2A §8.4).";
        CardBadSignature = "card.bad_signature", Deny, BAD_CARD,
            "Sign the card as it is served, with a current pinned key.";
        CardUnsignedContent = "card.unsigned_content", Deny, BAD_CARD,
            "Remove that content, or sign the card in a form that covers it.";
        CardDowngraded = "card.downgraded", Deny, BAD_CARD,
            "Use a 1.0 interface with `A2A-Version: 1.0`, or have the agent serve its signed 1.0 card with the 0.3 fields added.";
        CardUnreadable = "card.unreadable", Deny, BAD_CARD,
            "Serve the card whole, uncompressed and without a redirect, as JSON within `limits.max_card_bytes`.";
        CardUnsignedSecurity = "card.unsigned_security", Note, BAD_CARD,
            "The SDKs leave these entries out of the signature; take what callers must present from the policy.";
        CardPointsElsewhere = "card.points_elsewhere", Note, BAD_CARD,
            "Clients that follow the card go round the proxy; sign a card that names the proxy's address.";
        CardChanged = "card.changed", Note, BAD_CARD,
            "Check that the change was meant; the records have the digests of both cards.";
        AuditSchema = "audit.schema", Deny, BAD_CARD,
            "Make the card follow the `AgentCard` schema.";
        AuditPlainHttp = "audit.plain_http", Deny, BAD_CARD,
            "Serve it by https: calls and credentials can be read and changed on the way.";
        AuditPrivateInterface = "audit.private_interface", Deny, BAD_CARD,
            "Give out a public address: a private one sends each client into its own network.";
        AuditOtherOrigin = "audit.other_origin", Warn, BAD_CARD,
            "Check that the same provider runs this origin, since clients will send it their credentials.";
        AuditNoSecurity = "audit.no_security", Warn, BAD_CARD,
            "Declare `securitySchemes`, and require one of them.";
        AuditDeprecatedFlow = "audit.deprecated_flow", Warn, BAD_CARD,
            "Use the authorization code flow with PKCE, client credentials or the device flow.";
        AuditHiddenCharacters = "audit.hidden_characters", Warn, BAD_CARD,
            "Remove the invisible characters.";
        AuditUnsigned = "audit.unsigned", Warn, BAD_CARD,
            "Sign the card with `a2a-defend card sign`.";
        AuditUnverified = "audit.unverified", Warn, BAD_CARD,
            "Pass the provider's public key with `--key`.";
        AuditSdkGaps = "audit.outside_sdk_form", Warn, BAD_CARD,
            "The official SDKs neither sign nor verify this content: remove it, or verify with a2a-defend.";
    }
    Collusion {
        InvisibleText = "collusion.invisible_characters", Deny, BAD_PARAMS,
            "Remove the invisible characters.";
        StrayInvisible = "collusion.stray_invisible", Note, BAD_PARAMS,
            "They are too few to carry a message, and usually come from copied text.";
        Homoglyphs = "collusion.homoglyphs", Deny, BAD_PARAMS,
            "Write each word in the letters of one script.";
        Whitespace = "collusion.whitespace", Warn, BAD_PARAMS,
            "Put one plain space between words, and none at the end of a line.";
        LetterCase = "collusion.letter_case", Warn, BAD_PARAMS,
            "Write words in their usual case, and put identifiers in backticks.";
        EncodedText = "collusion.encoded_text", Warn, BAD_PARAMS,
            "Send the text as it is, or as a file part.";
        RecurringMarks = "collusion.recurring_marks", Warn, BAD_PARAMS,
            "Find what adds invisible characters, odd spaces or look-alike letters to these messages.";
        KeyOrder = "collusion.key_order", Note, BAD_PARAMS,
            "Hash maps do this too; a sender that sorts its keys rules the channel out.";
        Timing = "collusion.timing", Note, BAD_PARAMS,
            "Check whether the sender's schedule explains the delays.";
        Quarantined = "collusion.quarantined", Deny, FORBIDDEN,
            "Wait, and remove what the earlier findings named; `collusion.quarantine` sets the score and the time.";
        Untracked = "collusion.untracked", Note, RETRY,
            "Each message is still checked by itself; spread this many callers over more proxies.";
    }
    Forensics {
        Unrecorded = "forensics.unavailable", Deny, RETRY,
            "Retry; if it persists, restart the proxy.";
        Stopping = "forensics.stopping", Deny, RETRY,
            "Retry. The proxy has closed its records, and so refuses in every mode.";
        BacklogFull = "forensics.backlog_full", Deny, RETRY,
            "Retry, and bring the ledger back; or set `ledger.when_full: drop` to prefer availability.";
        RecordLost = "forensics.record_lost", Note, RETRY,
            "Bring the ledger back. Until then, only the access log has these verdicts.";
    }
}

impl Code {
    /// A finding with this code.
    pub fn because(self, detail: impl Into<String>) -> Finding {
        Finding { code: self, detail: detail.into() }
    }

    /// Whether the later phases cannot know what the agent would do with such a request.
    pub(super) fn leaves_call_unread(self) -> bool {
        self.phase() == Phase::Parse && self != Self::Schema
    }
}
