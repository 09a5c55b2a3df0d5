"""The Python interface: wires the stages together."""
