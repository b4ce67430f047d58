"""The search for the final partition, and the linear head that is fitted to it."""
