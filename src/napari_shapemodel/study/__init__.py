"""A folder of radiographs and its annotations."""
