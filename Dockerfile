# docs/operations.md says how to build and run this image. The argument VERSION is what klms version prints.
ARG BUILDER=docker.io/library/golang:1.26

# Go cross-compiles, so nothing runs under emulation.
FROM --platform=$BUILDPLATFORM $BUILDER AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w -X main.release=$VERSION" -o /klms ./cmd/klms && mkdir /data

FROM scratch
# For ACME, and for NATS over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /klms /usr/bin/klms
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV PATH=/usr/bin XDG_CONFIG_HOME=/data KLMS_LISTEN=:8080 KLMS_MEDIA_PORT=8081
# The secret and ACME's certificates.
VOLUME /data
EXPOSE 8080 8081/udp 8081
HEALTHCHECK --interval=10s --timeout=5s CMD ["klms", "health"]
ENTRYPOINT ["klms"]
CMD ["serve"]
