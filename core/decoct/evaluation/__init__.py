"""How well a result stands in for its data: MMDs, learners' scores and the verdict."""
