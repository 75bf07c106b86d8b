# docker compose -f docker/compose.yaml run --rm gpulink evaluate edges.csv
# Files are read and written in the folder that you run this from, or in GPULINK_DATA.
name: gpulink

x-container: &container
  image: gpulink:${GPULINK_TARGET:-rapids}
  pull_policy: build # never fetch another's image of this name
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: ${GPULINK_TARGET:-rapids}
  user: ${GPULINK_USER:-1000:1000}
  volumes:
    - ${GPULINK_DATA:-${PWD}}:/data
  shm_size: 1gb

x-gpu: &gpu
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: all
            capabilities: [gpu]

services:
  gpulink:
    <<: [*container, *gpu]

  bench:
    <<: [*container, *gpu]
    entrypoint: [python, -m, bench]
    command: [--device, cuda]
    profiles: [bench]

  # Docker refuses to start a service whose GPU is missing, so this one reserves none.
  cpu:
    <<: *container
    profiles: [cpu]
