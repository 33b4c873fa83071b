"""Any bytes get an error or the right counts. `make test-sanitize` runs it, and FUZZ_ROUNDS lengthens it."""

import os
import random

import numpy as np
import pytest

from tests.kernels.contracts.text import CountTerms, HashTerms

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 400))
PIECES = [
    *(each.encode("utf-8", "surrogatepass") for each in " \t\x85\u2003ab_9é\u0301東🛫\ud800\U0010ffff\0"),
    *(b"x" * length for length in (7, 8, 15, 16, 17, 300)),
]


def mutated(text, source):
    """Mostly still UTF-8. Otherwise a byte is changed or the end is cut off."""
    at, way = source.randint(0, len(text)), source.random()
    whole = text[:at].decode("utf-8", "ignore").encode()
    if way < 0.7:
        return (
            whole
            + b"".join(source.choices(PIECES, k=source.randint(1, 12)))
            + whole[-40:].lstrip(bytes(range(128, 192)))
        )
    if way < 0.8:
        return whole + b"\xff" + source.choice(PIECES)
    return text[:at] + (source.randbytes(source.randint(1, 4)) + text[at:] if way < 0.9 else b"")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("contract", [CountTerms(), HashTerms()], ids=lambda contract: contract.name)
def test_mutated_documents(contract):
    source, text, answered = random.Random(0), b"", 0
    for _ in range(ROUNDS):
        text, lowest = mutated(text, source), source.randint(1, 4)
        arguments = contract.sample(1, 1, np.float64, source.getrandbits(16))
        arguments |= {
            "text": np.frombuffer(text, np.uint8),
            "lowest": lowest,
            "highest": lowest + source.randint(0, 3),
        }
        answered += contract.holds_for(arguments)
    assert ROUNDS / 2 < answered < ROUNDS
