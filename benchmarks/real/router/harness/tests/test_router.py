import unittest
import zlib

import numpy as np
from agent.router import route


def embed(texts):
    vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=384) for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class RouterTest(unittest.TestCase):
    def test_returns_a_given_intent(self):
        intents = ["card_arrival", "change_pin", "exchange_rate"]
        self.assertIn(route("Where is my card?", intents, embed), intents)
