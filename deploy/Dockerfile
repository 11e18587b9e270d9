# Every role, in one image. `deploy/cluster image` builds it, from a folder that it fills with:
#
#   programs/       the programs of the wheel or the build that it belongs to, and their libraries
#   environment/    the config's deploy.files, and its deploy.setup as greenroom-setup.sh
#
# It needs nothing of BuildKit's, so any builder will do.

# It needs bash, tar, glibc 2.34, and Python 3.10 with its venv module.
ARG BASE=python:3.12-slim-bookworm
FROM ${BASE}
USER 0:0

# A container that is given a GPU is given its driver too, on some clusters in this last folder.
ENV PATH=/opt/greenroom/bin:/opt/venv/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
RUN python3 -m venv --system-site-packages /opt/venv \
    && pip install --no-cache-dir gymnasium==1.2.3 \
    && { id 10001 >/dev/null 2>&1 || useradd --uid 10001 --user-group --home-dir /tmp greenroom; }

COPY programs /opt/greenroom
RUN greenroom-learner --help >/dev/null

WORKDIR /work
COPY environment ./
RUN GREENROOM_PYTHON=python bash -e greenroom-setup.sh && chmod -R a+rX /work
USER 10001:10001
ENTRYPOINT ["greenroom"]
CMD ["--help"]
