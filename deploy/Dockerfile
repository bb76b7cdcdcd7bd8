# From the root of the repository: docker build --file deploy/Dockerfile --tag lockgate .
# Add `--build-context dist=dist` to take what packaging/build has made, and compile nothing.
FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN packaging/build

FROM scratch AS dist
COPY --from=build /source/dist /

FROM --platform=$BUILDPLATFORM debian:trixie-slim AS unpack
ARG TARGETARCH
RUN --mount=from=dist,target=/dist \
    mkdir /rootfs && tar -xf /dist/lockgate-*-rootfs-"$TARGETARCH".tar.gz -C /rootfs

FROM scratch
COPY --from=unpack /rootfs /
USER 10001:10001
WORKDIR /etc/lockgate
EXPOSE 8470 8471
ENTRYPOINT ["/usr/local/bin/lockgate"]
CMD ["serve", "--log-format", "json"]
