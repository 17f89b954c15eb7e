# From the top of the repository: docker build -f examples/deploy/Dockerfile -t shellhost .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -o bin/shellhost ./host/cmd/shellhost

FROM debian:13-slim
# Add the tools that your agents need.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 --user-group agent
COPY --from=build /src/bin/shellhost /usr/local/bin/
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A volume that Docker mounts on one of these takes its owner from it.
RUN mkdir /home/agent/work /home/agent/.cache /home/agent/.local
WORKDIR /home/agent/work
ENTRYPOINT ["shellhost"]
CMD ["serve"]
