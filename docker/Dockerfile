# Build from the repository's root:
#   docker build -f docker/Dockerfile -t gpulink:rapids .               with cuDF, cuGraph, cuML and Dask
#   docker build -f docker/Dockerfile -t gpulink:slim --target slim .   with CuPy only
ARG RAPIDS_IMAGE=rapidsai/base:26.10-cuda13-py3.12
ARG CUDA_IMAGE=nvidia/cuda:13.0.2-base-ubuntu24.04

# The wheel serves any Python from 3.11, so both images take the same one. It is built on an older
# C library than theirs, and with the C++ runtime inside, so that it loads in either.
FROM python:3.11-bookworm AS wheel
WORKDIR /source
COPY pyproject.toml CMakeLists.txt README.md LICENSE ./
COPY kernels kernels
COPY gpulink gpulink
RUN LDFLAGS="-static-libstdc++ -static-libgcc" pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM ${CUDA_IMAGE} AS slim
# Ubuntu replaces these packages with each security update, so a pinned version would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/venv/bin:$PATH
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir "$(echo /wheel/*.whl)[cuda13]"
COPY --chmod=755 bench /opt/gpulink/bench
# Caches go to /tmp, so that `--user` can name any user.
ENV PYTHONPATH=/opt/gpulink CUPY_CACHE_DIR=/tmp/cupy MPLCONFIGDIR=/tmp/matplotlib
RUN useradd --uid 1001 --create-home gpulink && install -d -o gpulink /data
USER 1001
WORKDIR /data
ENTRYPOINT ["gpulink"]
CMD ["--help"]

FROM ${RAPIDS_IMAGE} AS rapids
USER 0
ENV PATH=/opt/conda/bin:$PATH
# No extra: the base has CuPy, RAPIDS and Dask from conda, and pip must not add second copies.
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir /wheel/*.whl \
    && install -d -o 1001 /data
# The base closes /opt/conda to users outside its group conda, such as the one that `--user` names. Only what
# is closed is changed, since the layer holds a copy of each changed file.
RUN find /opt/conda ! -type l ! -perm -o=r -exec chmod o+rX {} +
COPY --chmod=755 bench /opt/gpulink/bench
# The entry point replaces the base's, which activates conda; CuPy finds CUDA's headers by CONDA_PREFIX.
ENV CONDA_PREFIX=/opt/conda PYTHONPATH=/opt/gpulink CUPY_CACHE_DIR=/tmp/cupy MPLCONFIGDIR=/tmp/matplotlib
# The build fails here if a user without an account cannot start gpulink.
USER 12345:12345
RUN gpulink --version
USER 1001
WORKDIR /data
ENTRYPOINT ["gpulink"]
CMD ["--help"]
