# The exporter on no distribution: only the C library, libpfm4 and the root certificates.
ARG BUILDER=rust:1.94-bookworm

FROM $BUILDER AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libcap2-bin libpfm4
WORKDIR /src
COPY . .
RUN cargo build --release --locked && packaging/image-root target/release/papi-exporter /image

FROM scratch
COPY --from=build /image/ /
USER 65534:65534
ENV PATH=/usr/bin
EXPOSE 10137
ENTRYPOINT ["papi-exporter"]
CMD ["--web.listen-address=:10137"]
