"""Prints the gRPC methods of the official SDK with their messages, for tests to compare with."""

import json
from typing import Any

from a2a.compat.v0_3 import a2a_v0_3_pb2
from a2a.types import a2a_pb2

WELL_KNOWN = {"Struct": "Struct", "Value": "Value", "Timestamp": "Time"}


def describe_field(field: Any) -> Any:  # noqa: ANN401
    if field.message_type is None:
        names = {field.TYPE_STRING: "Text", field.TYPE_BYTES: "Bytes", field.TYPE_BOOL: "Bool"}
        kind = (names | {field.TYPE_INT32: "Int", field.TYPE_ENUM: "Int"})[field.type]
    elif field.message_type.GetOptions().map_entry:
        return {"Map": describe_field(field.message_type.fields_by_name["value"])}
    else:
        kind = WELL_KNOWN.get(field.message_type.name) or describe(field.message_type)
    return {"List": kind} if field.is_repeated else kind


def describe(message: Any) -> Any:  # noqa: ANN401
    return {f"{field.number} {field.json_name}": describe_field(field) for field in message.fields}


def main() -> None:
    services = [
        module.DESCRIPTOR.services_by_name["A2AService"] for module in (a2a_pb2, a2a_v0_3_pb2)
    ]
    methods = {
        f"/{service.full_name}/{method.name}": [
            describe(method.input_type),
            describe(method.output_type),
        ]
        for service in services
        for method in service.methods
    }
    print(json.dumps(methods))


if __name__ == "__main__":
    main()
