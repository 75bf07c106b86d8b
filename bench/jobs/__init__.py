"""Each module here has `run(bench)`, which yields rows. Its docstring's first line is shown in --help."""

import pkgutil

JOBS = [module.name for module in pkgutil.iter_modules(__path__)]
