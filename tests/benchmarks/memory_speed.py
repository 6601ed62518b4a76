"""Time `Memory` as one user's notes grow to 100,000: `python tests/benchmarks/memory_speed.py`.

The notes are generated: support sentences with a name and an order id, and words from Python's
own manual at their real frequencies. So most queries hold words that thousands of notes share.
"""

import random
import re
import statistics
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

from agentkit import Memory

chance = random.Random(0)
PROSE = re.findall(r"[A-Za-z]{2,}", " ".join(topics.values()))
SYLLABLES = [first + second for first in "bdfghklmnprstvz" for second in "aeiou"]
NAMES = ["".join(chance.choices(SYLLABLES, k=3)).title() for _ in range(5_000)]
ITEMS = ["kettle", "lamp", "desk", "chair", "monitor", "keyboard", "backpack", "toaster"]
FORMS = [  # a note, and a question about it
    ("{0} asked for a refund of the {1} in order {2}.", "Why did {0} want the {1} refunded?"),
    ("The {1} for {0} was delivered late, order {2}.", "Was the delivery of a {1} to {0} late?"),
    ("{0} prefers email about the {1} and order {2}.", "What does {0} prefer for the {1}?"),
    ("It was a mistake to cancel order {2}, the {1} of {0}.", "What happened with order {2}?"),
]


def case():
    """A note, and three kinds of query for it."""
    facts = chance.choice(NAMES), chance.choice(ITEMS), f"ORD-{chance.randrange(10**6)}"
    note, question = (form.format(*facts) for form in chance.choice(FORMS))
    remark = chance.choices(PROSE, k=chance.randint(8, 30))
    queries = {
        "a question": question,
        "six of its words": " ".join(chance.sample(remark, 6)),
        "the whole note": f"{note} {' '.join(remark)}",
    }
    return queries["the whole note"], queries


def timed(function, inputs):
    times = []
    for value in inputs:
        start = time.perf_counter()
        function(value)
        times.append(1000 * (time.perf_counter() - start))
    return f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms"


with tempfile.TemporaryDirectory() as folder:
    ada, bob = (Memory(Path(folder, "notes.db"), user) for user in ("ada", "bob"))
    bobs, cases = [case() for _ in range(100)], []
    bob.remember_all(note for note, _ in bobs)
    for size in (1_000, 10_000, 100_000):
        new = [case() for _ in range(size - len(cases))]
        cases += new
        ada.remember_all(note for note, _ in new[:-200])
        print(f"{size:,} notes, {ada.path.stat().st_size / 1e6:.0f} MB")
        print("  remember:", timed(ada.remember, [note for note, _ in new[-200:]]))
        sample = chance.sample(cases, 200)
        for kind in sample[0][1]:
            speed = timed(ada.search, [queries[kind] for _, queries in sample])
            found = sum(note in [n.text for n in ada.search(q[kind])] for note, q in sample)
            print(f"  search, {kind}: {speed}; in the top five {found} of {len(sample)}")
        print("  search, only frequent words:", timed(ada.search, ["the refund of an order"] * 20))
        print("  search by another user:", timed(bob.search, [q["a question"] for _, q in bobs]))
        print("  forget:", timed(ada.forget, [ada.remember(case()[0]).id for _ in range(3)]))
