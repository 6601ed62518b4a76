"""Where the repository and the tests' data are, and how to copy a folder of them."""

import shutil
from functools import partial
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
FIXTURES = TESTS / "fixtures"

# By default, `copytree` calls a function of Windows that Wine 8 lacks.
copy_folder = partial(shutil.copytree, copy_function=shutil.copy)
