"""How long each check takes on its solution. Run: python tests/benchmarks/check_speed.py"""

import contextlib
import io
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "checks"))

from answer_sheets import answers

from coursekit.checks import check, exercises

if __name__ == "__main__":
    for exercise in exercises():
        with contextlib.redirect_stdout(io.StringIO()):
            solution = answers(exercise.id)
            wall, cpu = time.perf_counter(), time.process_time()
            check(exercise.id, *solution)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{exercise.id}  {wall * 1000:4.0f} ms, of which {cpu * 1000:4.0f} ms CPU")
