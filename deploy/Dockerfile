# Every role, in one image. From the top of the repository:
#
#   docker build -f deploy/Dockerfile -t greenroom .
#
#   --build-arg VARIANT=cuda           with CUDA, as `./run build --cuda` builds it
#   --build-context environment=DIR    with DIR's files in /work, after its greenroom-setup.sh
#
# docs/deploying-containers.md says what of this has been run.

# The pinned environment, which changes seldom.
FROM debian:bookworm-slim AS toolchain
RUN apt-get update \
    && apt-get install --yes --no-install-recommends binutils ca-certificates curl libc6-dev \
    && rm -rf /var/lib/apt/lists/*
ARG VARIANT=cpu
RUN [ "$VARIANT" = cpu ] || [ "$VARIANT" = cuda ] || { echo "VARIANT must be cpu or cuda"; exit 2; }
WORKDIR /source
COPY run environment.yml environment-cuda.yml ./
COPY tools/environment.sh tools/
# The commands that follow keep to this choice.
RUN ./run "--$VARIANT" exec true

# The programs, and only the libraries that they load.
FROM toolchain AS build
COPY . .
RUN ./run exec deploy/image/compile.sh \
    && PYTHONPATH=deploy ./run exec python -m launcher.build /opt/greenroom

FROM python:3.12-slim-bookworm AS runtime
RUN pip install --no-cache-dir gymnasium==1.2.3 \
    && useradd --uid 10001 --user-group --home-dir /tmp greenroom
COPY --from=build /opt/greenroom /opt/greenroom
# A container that is given a GPU is given its driver too, on some clusters in this last folder.
ENV PATH=/opt/greenroom/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN greenroom learner --help >/dev/null

# The user's own files. A build context of this name takes its place.
FROM scratch AS environment
COPY deploy/image/greenroom-setup.sh /

FROM runtime
WORKDIR /work
COPY --from=environment / ./
RUN if [ -e greenroom-setup.sh ]; then GREENROOM_PYTHON=python bash -e greenroom-setup.sh; fi \
    && chmod -R a+rX /work
USER 10001:10001
ENTRYPOINT ["greenroom"]
CMD ["--help"]
