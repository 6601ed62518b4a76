"""Look at runs in a notebook. The rest of the library works without this folder."""

from .comparison import compare
from .trace import Trace, trace_html

__all__ = ["Trace", "compare", "trace_html"]
