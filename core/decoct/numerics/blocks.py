"""How much is computed at once. A CPU's block should stay in its cache, and a GPU's should outlast its launch."""

BLOCK_NUMBERS = 2**20
FEWEST_ROWS = 16  # with fewer, a product spends its time on reading the other matrix again
BLOCK_PIXELS = {"cpu": 2**16, "cuda": 2**21}  # through a convolutional network, whose maps are many times larger
BLOCK_TEXTS = 4_096  # sorted by length together
TOKENISED_TEXTS = 1_024
TILE_SIDE = {"cpu": 1_024, "cuda": 8_192}  # of a kernel matrix
# A batch of a small pretrained model then takes under half a second on one core, so that a job can be cancelled.
MODEL_TOKENS = {"cpu": 2_048, "cuda": 32_768}
MODEL_PIXELS = {"cpu": 2**18, "cuda": 2**23}


def block_rows(width: int) -> int:
    """How many rows of this many numbers make a block."""
    return max(FEWEST_ROWS, BLOCK_NUMBERS // width)
