"""The official SDK's side of Agent Card signing, for tests to compare with."""

import argparse
import json
from pathlib import Path
from typing import Any

from a2a.client.card_resolver import parse_agent_card
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer, create_signature_verifier
from google.api import field_behavior_pb2


def describe_fields(message: Any, found: dict[str, Any]) -> dict[str, Any]:  # noqa: ANN401
    """The presence rule and type of every field that a signature can cover."""
    fields = found.setdefault(message.name, {})
    for field in message.fields:
        if field.name == "signatures":
            continue
        is_map = field.message_type and field.message_type.GetOptions().map_entry
        value = field.message_type.fields_by_name["value"] if is_map else field
        if value.message_type is None:
            kind = {value.TYPE_STRING: "Text", value.TYPE_BOOL: "Bool"}[value.type]
        else:
            kind = value.message_type.name
            if kind != "Struct":
                describe_fields(value.message_type, found)
        behaviours = field.GetOptions().Extensions[field_behavior_pb2.field_behavior]
        if field_behavior_pb2.REQUIRED in behaviours:
            presence = "Required"
        elif field.containing_oneof and len(field.containing_oneof.fields) > 1:
            presence = "Choice"
        else:
            presence = "Explicit" if field.has_presence else "Implicit"
        container = "Map " if is_map else "List " if field.is_repeated else ""
        fields[field.json_name] = f"{presence} {container}{kind}"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["fields", "sign", "verify"])
    parser.add_argument("--key", type=Path)
    parser.add_argument("--algorithm")
    parser.add_argument("cards", type=Path, nargs="*")
    args = parser.parse_intermixed_args()

    if args.action == "fields":
        print(json.dumps(describe_fields(AgentCard.DESCRIPTOR, {})))
    for path in args.cards:
        card = parse_agent_card(json.loads(path.read_bytes()))
        if args.action == "sign":
            sign = create_agent_card_signer(
                args.key.read_bytes(),
                {"alg": args.algorithm, "kid": "sdk", "typ": "JOSE", "jku": None},
            )
            # As the SDK's server would serve it, with the fields that it adds for 0.3 clients.
            print(json.dumps(agent_card_to_dict(sign(card))))
        else:
            create_signature_verifier(lambda *_: args.key.read_bytes(), [args.algorithm])(card)
            print("verified")


if __name__ == "__main__":
    main()
