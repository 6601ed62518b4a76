"""A conversation that starts with a large image, and goes on for 50 turns.

    python tests/benchmarks/attachment_speed.py

It prints the library's CPU time as a Markdown table. The model does nothing.
"""

import random
import statistics
import time

from agentkit import Agent, AgentDefinition, Attachment, Reply, Run

AGENT = Agent(AgentDefinition("reader", "", ""), lambda request: Reply("It is $120."))


def converse(megabytes, through_json):
    """The milliseconds of each turn, and the size of the last run's JSON."""
    image = Attachment(b"\xff\xd8\xff" + random.Random(0).randbytes(megabytes * 10**6))
    run, turns = AGENT.run("Read it.", attachments=[image]), []
    text = run.to_json()
    for _ in range(50):
        started = time.process_time()
        earlier = Run.from_json(text) if through_json else run
        run = AGENT.run("And the total?", history=earlier.messages)
        text = run.to_json() if through_json else ""
        turns.append(1_000 * (time.process_time() - started))
    text = run.to_json()
    assert (len(run.messages), text.count(image.base64)) == (102, 1)
    return turns, len(text)


if __name__ == "__main__":
    print("| Image | History | Turn 1 (ms) | Turn 50 (ms) | The run's JSON at turn 50 (MB) |")
    print("|" + " --- |" * 5)
    for megabytes, through_json in (5, False), (5, True), (50, True):
        samples, sizes = zip(*(converse(megabytes, through_json) for _ in range(3)), strict=True)
        first, last = (statistics.median(turns[n] for turns in samples) for n in (0, -1))
        kept = "Read from JSON and written back" if through_json else "In memory"
        print(f"| {megabytes} MB | {kept} | {first:.2f} | {last:.2f} | {sizes[0] / 1e6:.2f} |")
