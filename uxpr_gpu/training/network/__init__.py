"""Train the network, on either backend."""
