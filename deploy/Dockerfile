# One image for every role. From the repository's root: docker build -f deploy/Dockerfile -t pitviper .
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
# With Ray: --build-arg EXTRAS=s3,postgres,ray
ARG EXTRAS=s3,postgres
ARG PIP_INDEX_URL
# For EXTRAS with `learned`: PyTorch's index of CPU builds spares gigabytes of CUDA.
ARG PIP_EXTRA_INDEX_URL
RUN python -m venv /opt/pitviper
ENV PATH=/opt/pitviper/bin:$PATH
RUN case "$EXTRAS" in *learned*) python -m pip --no-cache-dir install torch==2.16.0 ;; esac
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m pip install --constraint requirements.lock --constraint requirements-full.lock ".[$EXTRAS]"

FROM ${BASE}
# A new volume takes its owner from the folder that it covers.
RUN groupadd --gid 10001 pitviper \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home --no-log-init pitviper \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/pitviper /var/cache/pitviper
# The base has no bytecode, and a read-only root could keep none.
RUN python -m compileall -q -x '/(site-packages|tests?|idlelib)/' /usr/local/lib
# KubeRay may start Ray from a login shell, which resets the PATH.
RUN echo 'PATH=/opt/pitviper/bin:$PATH' >/etc/profile.d/pitviper.sh
COPY --from=build /opt/pitviper /opt/pitviper
# Kernels are compiled for the processor that runs them. They must not outlive an upgrade on a volume,
# because Numba would miss a change to a helper in another file.
ENV NUMBA_CACHE_DIR=/tmp/numba
ENV PATH=/opt/pitviper/bin:$PATH PITVIPER_STORE=/var/lib/pitviper PITVIPER_CACHE=/var/cache/pitviper
# By number, or Kubernetes could not tell that it is not root.
USER 10001:10001
EXPOSE 8080 12789
# No shell stands between, so SIGTERM starts the draining.
ENTRYPOINT ["pitviper"]
CMD ["--help"]
