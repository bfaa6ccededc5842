"""What the library, the command and the panel share: the dataset, the analyses and the document."""
