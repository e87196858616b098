"""How well a result stands in for its data: MMDs, learner scores and the report."""
