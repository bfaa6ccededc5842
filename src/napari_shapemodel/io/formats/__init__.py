"""One module a landmark format. `io.reading` and `io.writing` choose among them."""
