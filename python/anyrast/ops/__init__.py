"""One module per operation: its description for the engine, and its public functions."""
