"""Examples that are in no collection. Nothing is fetched or opened unless the operator has allowed it."""
