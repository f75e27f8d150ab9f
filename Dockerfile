# The last stage is the product's image: a2a-defend, the module and Envoy. `demo` is for Compose.
ARG RUST_IMAGE=rust:1.95-bookworm
ARG ENVOY_IMAGE=envoyproxy/envoy:v1.40.2
ARG RUNTIME_IMAGE=debian:bookworm-slim
ARG PYTHON_IMAGE=python:3.11-slim-bookworm
ARG COREDNS_IMAGE=coredns/coredns:1.12.1

FROM ${ENVOY_IMAGE} AS envoy
FROM ${COREDNS_IMAGE} AS coredns

FROM ${RUST_IMAGE} AS build
COPY . /src
RUN make -C /src build \
 && mkdir -p /empty/etc/ssl/certs /empty/var/lib/a2a-defend \
 && cp /etc/ssl/certs/ca-certificates.crt /empty/etc/ssl/certs/ \
 && chown 10001:10001 /empty/var/lib/a2a-defend

FROM ${PYTHON_IMAGE} AS demo
ENV PATH=/opt/sdk/bin:/usr/local/bin:/usr/bin:/bin PYTHONPATH=/demo PYTHONUNBUFFERED=1
WORKDIR /demo/compose
COPY demo/requirements.txt /demo/
# A new volume takes its owner from the directory that it covers.
RUN python3 -m venv /opt/sdk \
 && /opt/sdk/bin/pip install -q --no-cache-dir --disable-pip-version-check -r /demo/requirements.txt \
 && cd /run && install -d -o 10001 -g 10001 public operator agent receiver writer ledger /var/lib/a2a-defend
COPY --from=coredns /coredns /usr/local/bin/
COPY --from=build /src/dist/a2a-defend /usr/local/bin/
COPY demo /demo
USER 10001:10001

FROM ${RUNTIME_IMAGE} AS runtime
COPY --from=envoy /usr/local/bin/envoy /usr/local/bin/
COPY --from=build /empty/ /
COPY --from=build /src/dist/a2a-defend /usr/local/bin/
COPY --from=build /src/dist/a2a-defend.wasm /usr/local/share/
WORKDIR /var/lib/a2a-defend
USER 10001:10001
ENTRYPOINT ["a2a-defend"]
