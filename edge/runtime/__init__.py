"""The processes that carry out the decisions of `edge.line`. docs/architecture.md follows a frame through them."""
