"""`python -m coursekit` is `agentkit`, for where the script is not on the PATH."""

from .cli import main

raise SystemExit(main())
