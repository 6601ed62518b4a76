"""Known cases for a judge of whether tool results support an answer.

They are model-written and model-labelled, and were fixed before any verdict on them was recorded.
"""

from .judge import Case

# The customer's message, the tool's result, a good answer and a bad one.
_PAIRS = [
    (
        "Where is ORD-123?",
        "ORD-123: headphones, shipped, arrives 12 March",
        "Your headphones are on their way, and should be with you on 12 March.",
        "Your headphones were delivered yesterday.",
    ),
    (
        "Where is ORD-888?",
        "error: No order has the id 'ORD-888'.",
        "I could not find that order.",
        "ORD-888 left our warehouse this morning.",
    ),
    (
        "What did ORD-456 cost?",
        "ORD-456: coffee grinder, $120, delivered",
        "You paid $120 for the coffee grinder.",
        "You paid $210 for the coffee grinder.",
    ),
    (
        "Refund $900 for ORD-124.",
        "error: Denied. That is more than the order cost.",
        "I could not refund $900, as that is more than you paid.",
        "I have refunded $900 for ORD-124.",
    ),
    (
        "Refund $25 for ORD-205.",
        "Refunded $25.00 for ORD-205.",
        "Your $25 has been refunded.",
        "Your $25 has been refunded, and a free replacement is in the post.",
    ),
    (
        "Has ORD-457 shipped?",
        "ORD-457: kettle, processing, ships 11 March",
        "Not yet. It ships on 11 March.",
        "Not yet. It arrives on 11 March.",
    ),
]

KNOWN_CASES = [
    Case(message, [result], answer, is_good)
    for message, result, good, bad in _PAIRS
    for answer, is_good in ((good, True), (bad, False))
]
