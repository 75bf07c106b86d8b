"""The jobs that users call."""

from gpulink.pickling.first_release import add_old_modules

add_old_modules()
