"""`python -m gpulink` is the `gpulink` command."""

from gpulink.cli.process import run_as_process

if __name__ == "__main__":
    run_as_process()
