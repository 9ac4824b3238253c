FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/turngate ./cmd/turngate && mkdir /out/data /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/ /
USER 65532:65532
# That is beyond loopback, so the container needs TURNGATE_TOKEN.
ENV TURNGATE_HTTP_ADDR=:8080 TURNGATE_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["/turngate", "status"]
ENTRYPOINT ["/turngate"]
CMD ["serve"]
