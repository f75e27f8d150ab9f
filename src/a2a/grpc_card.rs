//! An Agent Card that comes by gRPC, to and from the JSON that the card phase judges.

use super::Dialect;
use super::grpc::Method;
use super::protobuf::View;
use super::protobuf::wire::{self, Payload};
use crate::{Code, Finding, json};
use serde_json::Value;

impl Method {
    /// The ProtoJSON form of the card that this method returned.
    pub(crate) fn card_as_json(&self, card: &[u8]) -> Result<Vec<u8>, Finding> {
        let card = json::read_unique(View::of(self.reply, card));
        let unreadable = |error| Code::CardUnreadable.because(format!("in the card, {error}"));
        Ok(card.map_err(unreadable)?.to_string().into_bytes())
    }

    /// The card with the addresses of `edited`, an edit of its ProtoJSON form.
    pub(crate) fn readdress_card(&self, card: &[u8], edited: &Value) -> Result<Vec<u8>, Finding> {
        let mut interfaces = ["supportedInterfaces", "additionalInterfaces"]
            .into_iter()
            .filter_map(|list| edited.get(list)?.as_array())
            .flatten();
        let put_url = |number, of: Option<&Value>, message: &mut Vec<u8>| {
            let url = of.and_then(|object| object.get("url")?.as_str());
            wire::put_bytes(number, url.unwrap_or_default(), message);
        };
        let readdressed = wire::rewrite(card, |field, card| {
            match (self.dialect, field.number, field.payload) {
                (Dialect::V1, 3, Payload::Bytes(old))
                | (Dialect::Rest03, 15, Payload::Bytes(old)) => {
                    let edited = interfaces.next();
                    let interface = wire::rewrite(old, |field, interface| {
                        match field.number {
                            1 => put_url(1, edited, interface),
                            _ => interface.extend(field.encoded),
                        }
                        Ok(())
                    })?;
                    wire::put_bytes(field.number, interface, card);
                }
                (Dialect::Rest03, 3, _) => put_url(3, Some(edited), card),
                _ => card.extend(field.encoded),
            }
            Ok(())
        });
        Ok(readdressed?)
    }
}
