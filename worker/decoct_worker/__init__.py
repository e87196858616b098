"""The job lifecycle: records, storage and the worker that runs them."""
