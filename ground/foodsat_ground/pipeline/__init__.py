"""One module a stage: open the inputs, compute, write the outputs, return the facts."""

from typing import Any

# What a stage found, as `--json` prints it.
Facts = dict[str, Any]
