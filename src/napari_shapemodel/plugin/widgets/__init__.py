"""The parts that every section of the panel is made of."""
