# From the repository's root: docker build -f deploy/docker/Dockerfile -t dbso .
ARG BUILD_IMAGE=rust:1.100-bookworm
ARG BASE_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN program=$(deploy/build-static) && mv "$program" /dbso && rm -r target

FROM ${BASE_IMAGE}
COPY --from=build /dbso /usr/local/bin/dbso
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/dbso"]
CMD ["--help"]
