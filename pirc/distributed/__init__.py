"""How a distributed program lies on its ranks, and the communication that changing a layout takes."""
