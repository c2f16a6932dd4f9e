# See docs/install.md.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/soc-mcp --root /built

FROM debian:bookworm-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /state --shell /usr/sbin/nologin soc-mcp \
    && install -d -m 700 -o soc-mcp -g soc-mcp /state
COPY --from=build /built/bin/soc-mcp /usr/local/bin/soc-mcp
COPY LICENSE /usr/share/doc/soc-mcp/LICENSE
COPY crates/soc-core/attack/LICENSE /usr/share/doc/soc-mcp/LICENSE-ATTACK

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV XDG_STATE_HOME=/state
VOLUME /state

# The image has no /data, so a forgotten mount is an error rather than a search of nothing.
ENTRYPOINT ["soc-mcp"]
CMD ["stdio", "--data", "/data"]
